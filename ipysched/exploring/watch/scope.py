"""Which code is watched, and from where a switch is safe."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from types import CodeType, ModuleType
from typing import Any

from ...host.patches import TOOLS
from ...kernel.sites import BASES
from ...trace.places import PACKAGE, PLUMBING, is_users
from ...trace.text import brief
from .bytecode import KNOWN

# User code that one of these has called is in the middle of the scheduler's work, or an import's.
_LAYERS = "kernel", "sync", "trace", "stdlib", "host", "policies", "agents"
_WATCH = os.path.dirname(__file__)
_DELICATE = (*(PACKAGE + layer for layer in _LAYERS), _WATCH, "<frozen importlib")
_RECORDING = PACKAGE + "trace", PACKAGE + "policies"
_OWN_USE = (*_RECORDING, PACKAGE + "exploring", PACKAGE + "host" + os.sep + "seeds")
_STANDARD = os.path.dirname(os.__file__) + os.sep
_CALL_BACK = {"run", "_run", "_invoke_callbacks", "for_real", "call_users"}
_TOOL_NAMES = {*TOOLS, "pluggy", "multiprocessing", "subprocess"} - {"ipysched"}
# These only lead to a thread's own code.
_STARTERS = {"Future._invoke_callbacks", "for_real"}


def names_of(packages: Any) -> tuple[str, ...]:
    """Return the names of packages, given one or several, as modules or as text."""
    if isinstance(packages, str | ModuleType) or not isinstance(packages, Iterable):
        packages = [packages]
    names = []
    for each in packages:
        if not isinstance(each, str | ModuleType):
            raise TypeError(f"`trace` takes packages or their names, not {brief(each)}")
        names += each.replace(",", " ").split() if isinstance(each, str) else [each.__name__]
    return (*dict.fromkeys(names),)


def _paths(name: str) -> list[str]:
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        raise ValueError(f"cannot trace {name!r}: there is no such package or module")
    paths = [each + os.sep for each in spec.submodule_search_locations or ()]
    if not paths and spec.origin == "frozen":
        return [f"<frozen {name}>"]
    if not paths and not (spec.origin or "").endswith(".py"):
        raise ValueError(f"cannot trace {name!r}: it is not written in Python")
    paths = paths or [spec.origin or ""]
    if any(path.startswith(PLUMBING) for path in paths):
        raise ValueError(f"cannot trace {name!r}: the scheduler stands in for it")
    return paths


class Scope:
    """The code that is watched: the user's, some packages', and all `libraries` or none.

    Tools, such as pytest, are no libraries. With `preempt`, tasklets count as threads.
    """

    def __init__(self, preempt: bool = False, packages: Any = (), libraries: bool = True) -> None:
        self.preempt, self.packages = bool(preempt), names_of(packages)
        self.paths = tuple(path for name in self.packages for path in _paths(name))
        self.libraries = libraries
        self.follows = cache(self._follows)

    def is_named(self, file: str) -> bool:
        return file.startswith(self.paths) or is_users(file)

    def _follows(self, file: str) -> bool:
        return KNOWN and (self.is_named(file) or (self.libraries and is_library(file)))

    def serves_program(self, frame: Any) -> bool:
        """Say whether a frame of followed code runs for the program.

        The scheduler, `threading`, imports and tools use libraries too, for ends of their own.
        """
        file = frame.f_code.co_filename
        if not self.libraries:
            return not (file == "<string>" and is_librarys(frame, self.follows))
        if file == "<string>" and _makes_our_record(frame):
            return False
        while file == "<string>" or not is_users(file):
            caller = frame.f_back
            if caller is None or id(code := caller.f_code) in BASES:
                return True
            if not self.follows(code.co_filename):
                is_typed_in = file == "<string>" and not _is_generated(frame)
                return is_typed_in or _calls_program(code, file)
            frame, file = caller, code.co_filename
        return True


@cache
def is_library(file: str) -> bool:
    """Say whether code is neither the user's, nor the scheduler's, nor a tool's."""
    if is_users(file) or file.startswith((*PLUMBING, "<frozen importlib")):
        return False
    parts = file.removesuffix(".py").split(os.sep)
    return _TOOL_NAMES.isdisjoint(parts[-4:])


def _calls_program(caller: CodeType, file: str) -> bool:
    """Say whether code that is not followed is calling a library's file on the program's behalf."""
    if not caller.co_filename.startswith(PLUMBING) or caller.co_filename.startswith(_OWN_USE):
        return False
    return caller.co_name in _CALL_BACK or not is_standard(file)


def is_standard(file: str) -> bool:
    return file.startswith(("<", _STANDARD)) and "-packages" not in file


def _makes_our_record(frame: Any) -> bool:
    """Compiled code has no frames, so this would seem to be called by the user's line.

    No named tuple's `__new__` touches anything that is shared, so it does not matter whose it is.
    """
    return str(frame.f_globals.get("__name__")).startswith(("ipysched.", "namedtuple_"))


def _is_generated(frame: Any) -> bool:
    return "__create_fn__" in frame.f_code.co_qualname or "_tuple_new" in frame.f_globals


@cache
def _is_delicate(file: str) -> bool:
    return file.startswith(_DELICATE)


def obstacle(frame: Any) -> str:
    """Return the file on a stack in the middle of whose work no switch is safe, or ""."""
    while frame is not None and id(code := frame.f_code) not in BASES:
        if _is_delicate(code.co_filename) and code.co_qualname not in _STARTERS:
            return str(code.co_filename)
        frame = frame.f_back
    return ""


def is_recording(file: str) -> bool:
    """Say whether what this file calls, such as a `__repr__`, is no part of the program."""
    return file.startswith(_RECORDING)


def is_librarys(frame: Any, follows: Callable[[str], bool]) -> bool:
    """Say whether code that has no file, such as a named tuple's, is running for a library."""
    made = _is_generated(frame)
    while frame is not None and frame.f_code.co_filename == "<string>":
        frame = frame.f_back
    return bool(frame and not follows(frame.f_code.co_filename) and (made or obstacle(frame)))
