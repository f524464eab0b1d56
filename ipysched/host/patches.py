"""The one scope in which the standard library is the scheduler's.

Patches are in place while any thread is inside a scheduler. Each stands in only for that thread's
program: real threads and tools are passed on to the real thing, and so is anyone who has kept a
stand-in afterwards.
"""

import importlib._bootstrap
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from importlib import import_module
from inspect import CO_GENERATOR
from opcode import opmap
from sys import _getframe
from types import BuiltinFunctionType, FrameType, FunctionType
from typing import Any

from ..kernel.engine import Engine
from ..trace.places import is_users
from .collector import collector

# By the name of a module, ours that patches it. Ours is imported once that one has been, and any
# function that is named after a colon is called with that one.
WANTED: dict[str, str] = {}
AFRESH: dict[str, Callable[[Any], None]] = {}  # what to call each time that one is imported
# What serves a program from outside it. These have the real library, and their waits are real.
TOOLS = (
    "IPython", "_pydev_bundle", "_pydevd_bundle", "_pytest", "bdb", "comm", "coverage", "debugpy",
    "distributed", "execnet", "importlib", "ipykernel", "ipysched", "ipywidgets", "jupyter_client",
    "pluggy", "pydevd", "pytest_cov", "pytest_timeout", "tqdm", "xdist", "zmq",
)  # fmt: skip
# So have these, which deal with other processes on the program's behalf.
PROCESSES = ("asyncio.unix_events", "concurrent.futures.process", "multiprocessing", "subprocess")
_CALL_PROGRAMS = (
    "ipysched.host.base",
    "ipysched.kernel.running",
    "ipysched.stdlib",
    "tqdm.contrib.concurrent",
)
_GO_BETWEENS = (
    "threading", "queue", "concurrent.futures._base", "concurrent.futures.thread",
    "importlib._bootstrap",
)  # fmt: skip
TURNS: list[Callable[[Engine], None]] = []  # called as a run starts, and again as it stops
SCOPES: list[Callable[[Engine, bool], None]] = []  # called as its scope begins, and as it ends
_NEXT = opmap["FOR_ITER"], opmap["SEND"]
_IMMUTABLE = 1 << 8  # of a type's flags
PROGRAM, GO_BETWEEN, TOOL = range(3)

_in_place = threading.RLock()
_lock, _unlock = _in_place.acquire, _in_place.release  # bound before they can be patched
_switches: list[Callable[[bool], None]] = []
_users = 0


class _NoEngine:
    """Gives `inside.engine` on a thread that has none. An absent one first waits for its turn."""

    def __get__(self, local: Any, kind: type) -> Any:
        if come_back := vars(local).pop("come_back", None):
            come_back()
        return vars(local).setdefault("engine", None)


class Inside(threading.local):
    engine: Any = _NoEngine()  # whose scope this thread is in
    # These two are for all threads. The first is `Host.admit`, once asyncio has been imported.
    admit: Callable[[Any, Any], bool] | None = None
    witness: Callable[[], Engine] | None = None  # gives the run for a loop that is in no scope


inside = Inside()


@cache
def _role(module: object, file: str) -> int:
    name = f"{module}."
    if module in _GO_BETWEENS:
        return GO_BETWEEN
    is_tool = name.startswith(tuple(f"{tool}." for tool in TOOLS + PROCESSES))
    return (
        TOOL if is_tool and not name.startswith(_CALL_PROGRAMS) and not is_users(file) else PROGRAM
    )


def role_of(frame: FrameType) -> int:
    """Say whose code a frame runs. A module of the user's is no tool, whatever its name."""
    return _role(frame.f_globals.get("__name__"), frame.f_code.co_filename)


def _is_threads_own(code: object) -> bool:
    """What a tool has put in place of `Thread`'s methods acts for whoever calls them."""
    made, run = threading.Thread.__init__, threading.Thread.run
    return code is getattr(made, "__code__", None) or code is getattr(run, "__code__", None)


def _passes_items_on(frame: Any) -> bool:
    """A tool's generator, such as a progress bar, takes each item for whoever loops over it."""
    code = frame.f_code
    if not code.co_flags & CO_GENERATOR:
        return False
    return code.co_code[: frame.f_lasti + 1 : 2].rstrip(b"\0")[-1] in _NEXT  # 0 is a cache


def is_programs(frame: Any) -> bool:
    """Say whether a call from this frame is made for the program, and not for a tool."""
    while frame is not None:
        if (role := role_of(frame)) == PROGRAM:
            return True
        if role == TOOL and not (_is_threads_own(frame.f_code) or _passes_items_on(frame)):
            return False
        frame = frame.f_back
    return True


def await_turn() -> None:
    """If the calling thread has been absent from its run, wait until it may go on there."""
    inside.engine  # noqa: B018


def for_real(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Pass a call on to the real library. The caller must have no work in hand meanwhile."""
    return function(*args, **kwargs)


def replace(owner: Any, name: str, make: Callable[[Any], Any], in_place: bool = True) -> None:
    """Have `make(real)` stand in for an attribute of a module or class, on every thread."""
    real = vars(owner).get(name)
    if real is None and isinstance(owner, type) and owner.__flags__ & _IMMUTABLE:
        return  # it is not in this Python, or on this system
    switch: Callable[[bool], None]
    if in_place and isinstance(real, BuiltinFunctionType):
        from .cpython import redirection, twin

        switch = redirection(real, make(twin(real)))
    else:
        switch = Attribute(owner, name, make).switch
    add_switch(switch)


def add_switch(switch: Callable[[bool], None]) -> None:
    """Have a function called with True as the patches are put in place, and with False after."""
    with held():
        _switches.append(switch)
        switch(True)


class Attribute:
    """What others put in its place, before the scope or inside it, is theirs and stays."""

    def __init__(self, owner: Any, name: str, make: Callable[[Any], Any]) -> None:
        self.owner, self.name, self.make = owner, name, make
        self.values = vars(owner)
        self.real: Any = self  # as a value that no attribute has
        self.stand_in: Any = self
        self.set: Callable[[Any, str, Any], None] = setattr
        if isinstance(owner, type) and owner.__flags__ & _IMMUTABLE:
            from .cpython import set_method

            self.set = set_method

    def switch(self, on: bool) -> None:
        present = self.values.get(self.name)
        if on and present is not self.stand_in:
            if present is not self.real:
                self.real, self.stand_in = present, self.make(present)
            self.set(self.owner, self.name, self.stand_in)
        elif not on and present is self.stand_in:
            if self.real is None:
                delattr(self.owner, self.name)
            else:
                self.set(self.owner, self.name, self.real)


def _relay(*args: Any, _stand_in: Any, **kwargs: Any) -> Any:
    return _stand_in(*args, **kwargs)


@cache
def _copy_of(function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def replace_method(owner: Any, name: str, make: Callable[[Any], Any]) -> None:
    """Do as `replace` does. A method bound earlier, as in `put = jobs.put`, follows too."""
    function = vars(owner)[name]
    if type(function) is not FunctionType or function.__closure__:
        return replace(owner, name, make)
    stand_in = make(real := _copy_of(function))

    def switch(on: bool) -> None:
        # Another thread may call it between these lines, so the keywords suit both codes.
        function.__kwdefaults__ = (real.__kwdefaults__ or {}) | {"_stand_in": stand_in}
        function.__code__ = (_relay if on else real).__code__
        function.__kwdefaults__ = function.__kwdefaults__ if on else real.__kwdefaults__

    replace(owner, name, lambda present: stand_in if present is function else make(present))
    add_switch(switch)


def simulate(
    owner: Any, *names: str, threads: bool = False
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Have a program's calls go to the decorated `function(engine, real, *arguments)`.

    With `threads`, they do so only in a run that simulates threads.
    """

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        def make(real: Any) -> Any:
            @wraps(real)
            def stand_in(*args: Any, **kwargs: Any) -> Any:
                engine = inside.engine
                if engine is None:
                    return real(*args, **kwargs)
                if (threads and engine.host.real_threads) or not is_programs(_getframe().f_back):
                    return for_real(real, *args, **kwargs)
                return function(engine, real, *args, **kwargs)

            return stand_in

        for name in names:
            if name in vars(owner):  # some are only in some versions of Python
                replace_method(owner, name, make)
        return function

    return register


def load_wanted() -> None:
    for name in [*WANTED]:
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if spec and not getattr(spec, "_initializing", False) and (ours := WANTED.pop(name, None)):
            module, _, function = ours.partition(":")
            with unsimulated():
                loaded = import_module(module)
                if function:
                    getattr(loaded, function)(sys.modules[name])


def _noticing(find_and_load: Callable[..., Any]) -> Callable[..., Any]:
    def notice(name: str, *args: Any) -> Any:
        module = find_and_load(name, *args)
        if name in WANTED:
            load_wanted()
        elif name in AFRESH:
            AFRESH[name](module)
        return module

    # Under the machinery's own file name, warnings and tracebacks pass over it.
    notice.__code__ = notice.__code__.replace(co_filename=find_and_load.__code__.co_filename)
    return notice


_switches.append(Attribute(importlib._bootstrap, "_find_and_load", _noticing).switch)
_switches.append(collector.switch)


def _count(change: int) -> None:
    global _users
    _lock()
    try:
        _users += change
        if _users == (change > 0):
            for switch in _switches:
                switch(change > 0)
    finally:
        _unlock()


@contextmanager
def held() -> Iterator[None]:
    """Keep the patches in place, so that many short runs need not each put them there."""
    _count(1)
    try:
        yield
    finally:
        _count(-1)


def enter(engine: Engine) -> Any:
    """Begin an engine's scope on this thread. Return what `leave` needs."""
    if not sys.modules.keys().isdisjoint(WANTED):
        load_wanted()
    outer = inside.engine
    _count(1)
    collector.allow_for(len(engine.roster.tasks))
    _move(engine)
    return outer


def turn(engine: Engine) -> None:
    for function in TURNS:
        function(engine)


def leave(outer: Any) -> None:
    try:
        _move(outer)
    finally:
        _count(-1)


def _move(engine: Any) -> None:
    previous, inside.engine = inside.engine, engine
    for function in SCOPES if previous is not engine else ():
        if previous is not None:
            function(previous, False)
        if engine is not None:
            function(engine, True)


@contextmanager
def unsimulated() -> Iterator[None]:
    """Give a block the real `threading`, `queue` and `time`. No tasklet runs while it waits."""
    engine, inside.engine = inside.engine, None
    try:
        yield
    finally:
        inside.engine = engine
