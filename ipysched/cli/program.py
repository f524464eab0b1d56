"""A whole program as a model, for `ipysched explore`."""

import builtins
import logging
import os
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from ..host.patches import for_real
from ..kernel.sites import BASES
from ..stdlib.exits import await_other_threads, collect_exit_functions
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
    """Each call starts it as a new process would, as far as one process can.

    Its own modules are imported again, and Python's settings are put back. With `afresh`, so are
    the libraries that are written in Python, which takes longer.
    """

    def __init__(self, path: Path, arguments: list[str]) -> None:
        self.path, self.arguments = path.absolute(), arguments
        self.code = compile(path.read_bytes(), self.path, "exec", dont_inherit=True)
        self.afresh = False
        self.own_modules = {*sys.modules}
        self.kept = {*sys.modules}  # those, and the libraries that the program has imported
        self.search_path, self.folder, self.environment = [*sys.path], os.getcwd(), {**os.environ}
        self.loggers = {*logging.root.manager.loggerDict}

    def __call__(self) -> None:
        self._forget_modules()
        self._reset_logging()
        sys.path[:] = self.search_path
        os.chdir(self.folder)
        if os.environ != self.environment:
            os.environ.clear()
            os.environ.update(self.environment)
        module = become_main(self.path, self.arguments)
        as_main_thread(spawn(self._main, module, name="MainThread")._task)

    def can_import_afresh(self, file: str) -> bool:
        return file in _pure_libraries(_files_of(sys.modules.keys() - self.own_modules))

    def _forget_modules(self) -> None:
        files = _files_of(sys.modules.keys() - (self.own_modules if self.afresh else self.kept))
        libraries = _pure_libraries(files) if self.afresh else ()
        for name, file in files.items():
            if file.endswith(".py") and (is_users(file) or file in libraries):
                del sys.modules[name]
            else:
                self.kept.add(name)

    def _reset_logging(self) -> None:
        """A library's own logger was set up as that was imported, which happens only once."""
        loggers = logging.root.manager.loggerDict
        for name in loggers.keys() - self.loggers:
            if _package(name) not in sys.modules or name == "__main__":
                del loggers[name]
        logging.root.handlers.clear()
        logging.root.setLevel(logging.WARNING)
        logging.disable(logging.NOTSET)

    def _main(self, module: ModuleType) -> None:
        exit_functions = collect_exit_functions()
        try:
            exec(self.code, vars(module))
        except SystemExit as stop:
            if stop.code not in (None, 0):
                raise RuntimeError(f"the program exited with {stop.code!r}").with_traceback(
                    stop.__traceback__
                ) from None
        if exit_functions:
            await_other_threads()
        while exit_functions:
            for_real(exit_functions.pop())


def _files_of(modules: set[str]) -> dict[str, str]:
    return {
        name: str(getattr(sys.modules[name], "__dict__", {}).get("__file__")) for name in modules
    }


def _pure_libraries(files: dict[str, str]) -> set[str]:
    """Return the files of those packages that are not Python's own, and have no compiled part."""
    lasting = {"ipysched", *sys.stdlib_module_names}
    lasting |= {_package(name) for name, file in files.items() if file.endswith((".so", ".pyd"))}
    return {file for name, file in files.items() if _package(name) not in lasting}


def _package(name: str) -> str:
    return name.partition(".")[0]


BASES.add(id(Program._main.__code__))
