"""A whole program as a model, for `ipysched explore`."""

import builtins
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from ..kernel.sites import BASES
from ..stdlib.main_thread import as_main_thread
from ..tasklets import spawn
from ..trace.places import is_users


def become_main(program: Path, arguments: list[str]) -> ModuleType:
    """Make a new `__main__` for a program, as `python` would."""
    # Not `runpy`, which takes `__main__` away while the program's threads may still need it.
    sys.argv = [str(program), *arguments]
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = file = str(program.absolute())
    loader = SourceFileLoader("__main__", file)
    vars(module).update(__builtins__=builtins, __loader__=loader, __cached__=None)
    return module


class Program:
    """Each call starts it afresh, and its own modules are imported again."""

    def __init__(self, path: Path, arguments: list[str]) -> None:
        self.path, self.arguments = path.absolute(), arguments
        self.code = compile(path.read_bytes(), self.path, "exec", dont_inherit=True)
        self.modules = {*sys.modules}

    def __call__(self) -> None:
        for name in sys.modules.keys() - self.modules:
            file = vars(sys.modules[name]).get("__file__")
            if isinstance(file, str) and file.endswith(".py") and is_users(file):
                del sys.modules[name]
            else:
                self.modules.add(name)
        module = become_main(self.path, self.arguments)
        as_main_thread(spawn(self._main, module, name="MainThread")._task)

    def _main(self, module: ModuleType) -> None:
        try:
            exec(self.code, vars(module))
        except SystemExit as stop:
            if stop.code not in (None, 0):
                raise RuntimeError(f"the program exited with {stop.code!r}").with_traceback(
                    stop.__traceback__
                ) from None


BASES.add(id(Program._main.__code__))
