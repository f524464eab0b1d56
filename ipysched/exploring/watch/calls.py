"""What a call touches, if its own code does not say."""

import sys
import threading
import time
from _thread import LockType, RLock
from collections import deque
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType
from typing import Any

from .bytecode import NULL
from .footprints import (
    ANYTHING,
    CONTAINERS,
    MAPPINGS,
    SHAPE,
    VALUES,
    Footprints,
    Touches,
    is_primitive,
    lookup,
)

THREADS = object()  # stands for their numbering
# A part of a lock. A release reads it, and so conflicts only with a look, which writes it.
HELD = "held"
WHICH_STDOUT = vars(sys), "stdout", False  # a touch of `print`'s, since a thread may redirect it
READERS = (
    abs, all, any, bool, dict, divmod, enumerate, float, frozenset, int, iter, list, max, min,
    next, print, range, repr, reversed, round, set, sorted, str, sum, tuple, zip, deque,
)  # fmt: skip
_MAKERS = object, threading.Lock, threading.RLock, threading.Event, threading.Semaphore
_READ_IDS = {*map(id, (*READERS, *_MAKERS))}
_PLAIN_STARTS = lookup(object, "__new__"), lookup(object, "__init__")
LOOKS = {"copy", "count", "index", "keys", "values", "items", "get"}
MOVES = {"append", "appendleft", "pop", "popleft", "popitem", "clear", "reverse"}
_LOCKING = {"acquire", "release", "__enter__", "__exit__"}
# These do all their work after `Watch.operation`, which is told what they touch.
_ANNOUNCED = {
    "Semaphore": _LOCKING,
    "BoundedSemaphore": _LOCKING,
    "Condition": _LOCKING,
    "Queue": {"put", "get", "put_nowait", "get_nowait"},
    "ThreadPoolExecutor": {"submit", "shutdown", "__enter__", "__exit__"},
}
# These touch the primitive, and locks that report for themselves.
_CONTAINED = {
    "Condition": {"wait", "notify", "notify_all"},
    "Event": {"set", "clear"},
    "Queue": {"task_done", "join"},
    "Thread": {"join", "is_alive"},
    "Future": {"result", "exception", "done"},
    "Barrier": {"wait"},
}
# These only look at it.
_LOOKING = {"Event": {"wait", "is_set"}, "Queue": {"qsize", "empty", "full"}}


class Join(list[Any]):
    """The touches of a call that only waits for a thread to end."""


class Calls(Footprints):
    def call(self, frame: Any, name: Any, values: Any) -> Touches:
        function, *args = (each for each in values if each is not NULL)
        return self.of_call(function, args)

    def call_unpacked(self, frame: Any, name: Any, values: Any) -> Touches:
        function, args, *keywords = (each for each in values if each is not NULL)
        if type(args) is not tuple or not self.sees(function):
            return ANYTHING
        return [] if all(type(each) is dict for each in keywords) else ANYTHING

    def enter(self, frame: Any, name: Any, values: Any) -> Touches:
        return self.of_call(lookup(type(values[0]), "__enter__"), values)

    def throw(self, frame: Any, name: Any, values: Any) -> Touches:
        kinds = [each for each in values if issubclass(type(each), type)]
        return ANYTHING if any(self.of_call(kind, []) for kind in kinds) else []

    def of_call(self, function: Any, args: list[Any]) -> Touches:
        kind = type(function)
        if kind is MethodType:
            return self.of_call(function.__func__, [function.__self__, *args])
        if self.sees(function):
            return []
        if kind is partial:
            return self.of_call(function.func, [*function.args, *args, *function.keywords.values()])
        if id(function) in _READ_IDS:
            if any(map(callable, args)):  # such as a key
                return ANYTHING
            return self.read(args) + [(sys.stdout, SHAPE, True), WHICH_STDOUT] * (function is print)
        if function is isinstance and args and type(args[-1]) is type:
            return []
        if function is len:
            return self.test(None, None, args) if args else []
        if function is time.sleep and args and type(args[0]) in (int, float):
            return ANYTHING if 0 < args[0] < 1e-6 else []
        if function is threading.Thread:
            return [(THREADS, SHAPE, True)]
        if kind is type:
            return self.of_making(function)
        if kind is BuiltinFunctionType:
            return self._built_in(function.__self__, function.__name__, args)
        if kind is MethodDescriptorType and args:
            return self._built_in(args[0], function.__name__, args[1:])
        if kind is FunctionType and args:
            return self._primitive(function, args[0], args[1:])
        return [] if self.sees(lookup(kind, "__call__")) else ANYTHING

    def of_making(self, kind: type) -> Touches:
        for start in lookup(kind, "__new__"), lookup(kind, "__init__"):
            owner = getattr(start, "__objclass__", getattr(start, "__self__", None))
            of_error = type(owner) is type and issubclass(owner, BaseException)
            if not (of_error or start in _PLAIN_STARTS or self.sees(start)):
                return ANYTHING
        return []

    def _built_in(self, owner: Any, name: str, args: list[Any]) -> Touches:
        kind = type(owner)
        if kind in (LockType, RLock):
            return [(owner, SHAPE, True), *[(owner, HELD, True)] * (name == "locked")]
        if kind in VALUES and owner is not None and not name.startswith("format"):
            return self.read(args)
        if kind not in CONTAINERS or name.startswith("__") or name == "sort":
            return ANYTHING
        if name in MOVES:
            return [(owner, SHAPE, True), *self.read(args[:1] if kind in MAPPINGS else ())]
        if name == "get" and args and kind is dict:
            return self.load_item(None, None, (owner, args[0]))
        compares = kind not in MAPPINGS and name != "copy"
        touches = self.read([owner], deep=compares) + self.read(args)
        return touches if name in LOOKS else [(owner, SHAPE, True), *touches]

    def _primitive(self, function: Any, owner: Any, args: list[Any]) -> Touches:
        kind, name = type(owner), function.__name__
        if kind in (LockType, RLock) and name in _LOCKING:
            return []
        if not is_primitive(kind) or lookup(kind, name) is not function:
            # A stand-in may go by another of its names, as `__enter__` does by `acquire`.
            semaphore = kind in (threading.Semaphore, threading.BoundedSemaphore)
            return [] if semaphore and lookup(kind, "__enter__") is function else ANYTHING
        family = "Thread" if issubclass(kind, threading.Thread) else kind.__name__
        if family != "Thread" and not kind.__module__.startswith(_OWN):
            return ANYTHING
        if family == "Condition" and type(owner._lock) not in (LockType, RLock):
            return ANYTHING
        if (family == "Barrier" and owner._action) or (name == "shutdown" and args):
            return ANYTHING  # it calls back
        if family == "Thread" and name in ("start", "__init__"):
            return [(owner, SHAPE, True), (THREADS, SHAPE, True)]
        if family == "Thread" and name == "join" and not args:
            return Join([(owner, SHAPE, True)])
        if name in _ANNOUNCED.get(family, ()):
            return []
        if name in _LOOKING.get(family, ()):
            return [(owner, SHAPE, False)]
        return [(owner, SHAPE, True)] if name in _CONTAINED.get(family, ()) else ANYTHING


_OWN = "threading", "queue", "concurrent.futures.", "ipysched.stdlib."
