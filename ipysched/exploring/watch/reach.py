"""What an instruction touches when it runs code that is not watched: all that its operands reach.

The things that such code can touch and that are no objects have names here.
"""

import gc
import os
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterable
from contextvars import Context, ContextVar
from functools import partial
from operator import attrgetter, methodcaller
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    TracebackType,
    WrapperDescriptorType,
)
from typing import Any

from ...kernel.engine import Engine
from ...trace.places import is_users
from .bytecode import NULL, Instruction
from .calls import LOOKS, READERS, THREADS, WHICH_STDOUT, Calls
from .footprints import (
    ANYTHING,
    SHAPE,
    VALUES,
    WORLD,
    Touches,
    in_classes,
    is_value,
    lookup,
)
from .layouts import (
    compiled_base,
    is_ours,
    is_plumbing,
    is_pytests_session,
    own_dict,
    package_of,
    slots_of,
)


class Name(str):
    """Something that is shared and is no object, such as a file."""


KERNEL = Name("the scheduler's own channels, locks and tasklets")
CLOCK = Name("the clock")  # whose readings tell which came first
SETTINGS = Name("the process's settings")  # such as its folder
OUTSIDE = Name("what is outside the process")
# A part of a file or a foreign object. A call writes it if other threads may run during the call.
UNSPLIT = "as a whole"
ALIVE = "alive"  # a part of `THREADS`. A thread's start or end reads it, and a count writes it.
MOST = 20_000  # objects that are looked through; beyond that, it touches anything

# How deep compiled code goes. It may only use the operators and methods of what it is given, or
# read all that this reaches, or change it too.
USES, READS, WRITES = range(3)
_CONTAINERS = list, dict, set, bytearray
_NOTHING = {*VALUES, type(...), type(NotImplemented), object, CodeType, FrameType, TracebackType}
_NOTHING |= {FunctionType, MethodDescriptorType, WrapperDescriptorType}
_CALLBACKS = {attrgetter, methodcaller, MethodDescriptorType}  # as for `key=`, or for `map`
_BOUND = BuiltinFunctionType, MethodWrapperType
_ASK_THE_CLASS = {*map(id, (isinstance, issubclass, type, id, callable, super, vars))}
_USERS = {*map(id, (*READERS, hash, len, format, bytes, ascii, pow, slice, map, filter))}
_BY_NAME = {id(getattr): False, id(hasattr): False, id(setattr): True, id(delattr): True}
_CHANGE_NOTHING = {"choose", "now", "sleep", "schedule", "work", "record"}  # of the scheduler's
# The compiled code of these packages keeps the GIL, and has no state but that of its objects.
_KEEP_THE_GIL = {
    "builtins", "collections", "_collections", "itertools", "functools", "_functools", "operator",
    "_operator", "types", "weakref", "_weakref", "array", "re", "_sre", "datetime", "_datetime",
    "decimal", "_decimal", "_random", "_contextvars", "_thread", "_queue", "_asyncio", "_abc",
    "math", "cmath", "time", "sys", "_json", "_pickle", "_struct", "_string", "_codecs", "typing",
}  # fmt: skip
_ONLY_READ = _KEEP_THE_GIL - {"builtins", "operator", "_operator", "_functools", "_struct"}
_REACH_OUTSIDE = {
    "posix", "nt", "io", "_io", "_socket", "_sqlite3", "sqlite3", "select", "fcntl", "mmap",
    "_posixsubprocess", "subprocess", "multiprocessing", "ctypes", "_ctypes", "_ssl", "_uuid",
}  # fmt: skip
_STAY_INSIDE = {"fspath", "getpid", "cpu_count", "getcwd", "text_encoding", "StringIO", "BytesIO"}
_LOOK_AT_FILES = {"stat", "lstat", "access", "readlink", "listdir", "scandir"}
_VIEWS = "dict_", "odict_", "memoryview", "managedbuffer"
_CLOCKS = {"datetime.now", "datetime.utcnow"}
_CLOCKS |= {name + unit for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")}
_HAVE_SETTINGS = {"sys", "posix", "nt", "gc", "_locale"}
_SETTERS = "set", "chdir", "fchdir", "umask", "enable", "disable"
_COUNT_TASKS = {"task_done", "unfinished_tasks", "_unfinished_tasks"}
_OF_CHANCE = {"urandom", "getrandom", "generate_time_safe"}


class Reach(Calls):
    """Narrows down what `Calls` has no plain answer for."""

    uses_chance = False  # that no seed decides
    went_outside = False
    loops_over_strings = False  # in a set, whose order differs from one process to the next
    counts_tasks = False  # it matters how many unfinished tasks a queue has

    def attribute(self, owner: Any, name: str, write: bool) -> Touches:
        if name in _COUNT_TASKS:
            self.counts_tasks = True
        return super().attribute(owner, name, write)

    def iterate(self, frame: Any, name: Any, values: Any) -> Touches:
        items = values[0]
        if (
            type(items) in (set, frozenset)
            and len(items) > 1
            and is_users(frame.f_code.co_filename)
        ):
            self.loops_over_strings |= type(next(iter(items))) in (str, bytes)
        return super().iterate(frame, name, values)

    def narrow(self, frame: FrameType, instruction: Instruction, values: list[Any]) -> Touches:
        action, name = instruction.action, instruction.name
        values = [each for each in values if each is not NULL]
        if action.endswith("_attribute") or instruction.opname == "DELETE_ATTR":
            return self._any_attribute(values[0], name, action != "load_attribute")
        if action.endswith("_item"):
            return self._any_item(values[0], values[1], action != "load_item")
        if action == "call":
            own = _users_call(values[0]) if is_users(frame.f_code.co_filename) else []
            return own + self._any_call(values[0], values[1:])
        if action == "call_unpacked":
            function, args, *keywords = values
            more = [
                each for mapping in keywords if type(mapping) is dict for each in mapping.values()
            ]
            spread = [*args] if type(args) in (tuple, list) else [args]
            return self.reach(values[1:], USES, deep=False) + self.any_call(function, spread + more)
        if action == "enter":
            return self._any_call(lookup(type(values[0]), "__enter__"), values)
        if action == "update" or instruction.opname == "STORE_SLICE":
            changed = values[0 if action == "update" else 1]
            return self._change(changed) + self.reach(values, USES, unsplit=True)
        if action != "unknown":
            deep = action not in ("load_name", "store_name", "test", "iterate", "advance")
            touches = self.load_global(frame, name, ()) if action == "load_name" else []
            return touches + self.reach(values, USES, deep, unsplit=action == "examine")
        return self._unknown(frame, instruction, values)

    def _unknown(self, frame: FrameType, instruction: Instruction, values: list[Any]) -> Touches:
        opname, name = instruction.opname, instruction.name
        if opname in ("DELETE_GLOBAL", "DELETE_NAME"):
            return [(frame.f_globals, SHAPE, True), (frame.f_globals, name, True)]
        if opname == "IMPORT_FROM":
            return self._any_attribute(values[0], name, False)
        if opname == "LOAD_SUPER_ATTR":
            return in_classes(values[2] if isinstance(values[2], type) else type(values[2]), name)
        if opname == "WITH_EXCEPT_START":
            return self.reach([*filter(callable, values)], USES, deep=False)
        touches = self.reach(values, READS if opname.startswith("MATCH") else USES, deep=False)
        if opname == "MATCH_CLASS" and isinstance(values[-2], type):
            subject, kind, keywords = values[-3:]
            positional = lookup(kind, "__match_args__")
            for each in keywords + (positional[:name] if type(positional) is tuple else ()):
                touches += self._any_attribute(subject, each, False)
        return touches

    # Attributes and items.

    def _any_attribute(self, owner: Any, name: str, write: bool) -> Touches:
        """A descriptor or a hook is in the way. If that is written in Python, it is watched."""
        kind = type(owner)
        if kind is super:
            return in_classes(owner.__self_class__, name)
        if issubclass(kind, type):
            return [(owner, name, True)] if write else in_classes(owner, name)
        if kind in _NOTHING and kind is not FunctionType:
            return []
        own, touches = own_dict(owner), in_classes(kind, name)
        if is_ours(kind) and name not in (own or ()):
            return [*touches, (KERNEL, SHAPE, write)]
        if own is not None:
            touches += [(own, SHAPE, write), (own, name, write)]
        if kind is ModuleType or (compiled_base(kind) is object and not is_plumbing(kind)):
            return [*touches, (owner, name, write)] if own is None else touches
        if kind in weakref.ProxyTypes:
            return self.reach([owner], WRITES if write else READS)
        return [*touches, (owner, name, write), (owner, SHAPE, write)]

    def _any_item(self, owner: Any, key: Any, write: bool) -> Touches:
        if isinstance(owner, dict) and is_value(key):
            adds = lookup(type(owner), "default_factory") is not NULL and key not in owner
            made = self.reach([owner.default_factory], WRITES) if adds else []  # type: ignore[attr-defined]
            return [(owner, SHAPE, write or adds), (owner, key, write or adds), *made]
        is_plain = type(key) is int or (type(key) is tuple and all(type(n) is int for n in key))
        touches = self.reach([owner], USES, deep=False, unsplit=not is_plain)
        changes = write or lookup(type(owner), "default_factory") is not NULL
        return (self._change(owner) if changes else []) + touches + self.reach([key], USES)

    def _change(self, thing: Any) -> Touches:
        """Return what is written when compiled code changes an object, and none of its parts."""
        kind = type(thing)
        if kind in _NOTHING or kind in (tuple, frozenset) or compiled_base(kind) is object:
            return []
        return self.reach([thing], WRITES, deep=False)

    # Calls.

    def any_call(self, function: Any, args: list[Any]) -> Touches:
        """Return what a call of anything at all touches."""
        touches = self.of_call(function, args)
        return self._any_call(function, args) if is_vague(touches) else touches

    def _any_call(self, function: Any, args: list[Any]) -> Touches:
        kind = type(function)
        if kind is MethodType:
            return self.any_call(function.__func__, [function.__self__, *args])
        if kind is partial:
            return self.any_call(
                function.func, [*function.args, *args, *function.keywords.values()]
            )
        if id(function) in _ASK_THE_CLASS or self.sees(function) or function is time.sleep:
            return []
        if lookup(kind, "__call__") is weakref.ref.__call__:
            return []  # it does not look into its object. See `_users_call` too.
        if id(function) in _BY_NAME and len(args) > 1 and type(args[1]) is str:
            touches = self.attribute(args[0], args[1], write := _BY_NAME[id(function)])
            is_plain = not is_vague(touches) and function is not delattr
            return touches if is_plain else self._any_attribute(args[0], args[1], write)
        if function is threading.active_count or function is threading.enumerate:
            return [(THREADS, ALIVE, True)]
        if id(function) in _USERS:
            touches = self.reach(args, USES, function is not len)
            if function is print:
                touches += [*self.reach([sys.stdout], WRITES), WHICH_STDOUT]
            return touches
        if kind in _BOUND and not isinstance(function.__self__, ModuleType | type | None):
            return self._method(function.__self__, function.__name__, args)
        if kind in (MethodDescriptorType, WrapperDescriptorType) and args:
            return self._method(args[0], function.__name__, args[1:])
        if kind is FunctionType or issubclass(kind, type | BuiltinFunctionType):
            return self._function(function, args)
        return self.reach([function, *args], WRITES, unsplit=True)

    def _method(self, owner: Any, name: str, args: list[Any]) -> Touches:
        base = compiled_base(type(owner))
        if name in ("__setattr__", "__delattr__", "__getattribute__") and args:
            return self._any_attribute(owner, str(args[0]), name != "__getattribute__")
        if base in VALUES or (base in (object, tuple, frozenset) and not is_ours(type(owner))):
            return self.reach([owner, *args], READS if name.startswith("format") else USES)
        if not issubclass(base, _CONTAINERS) and base.__name__ != "deque":
            return self.reach([owner, *args], WRITES, unsplit=True)
        looks = name in LOOKS or name in ("__contains__", "__len__", "__iter__")
        compares = not issubclass(base, dict | set) and name != "copy"  # keys never change
        touches = self.reach([owner], USES, compares)
        touches += self.reach([owner, *args] if name == "sort" else args, USES)
        return touches if looks else self._change(owner) + touches

    def _function(self, function: Any, args: list[Any]) -> Touches:
        """It is a class, or a function that is compiled, the scheduler's, or a primitive's."""
        is_class, name = isinstance(function, type), function.__name__
        package = package_of(function)
        if package == "ipysched" or (is_class and is_ours(function)):
            return [] if name in _CHANGE_NOTHING else [(KERNEL, SHAPE, True)]
        if is_class:
            package = package_of(compiled_base(function))
            if not self.of_making(function) or is_plumbing(function):
                return []
            if package == "builtins":
                return self.reach(args, USES)
        touches = self.reach(args, READS if package in _ONLY_READ else WRITES, unsplit=True)
        if package in _HAVE_SETTINGS:
            touches.append((SETTINGS, SHAPE, is_setter := name.startswith(_SETTERS)))
            self.went_outside |= is_setter
        if package in _REACH_OUTSIDE and name not in _STAY_INSIDE:
            touches += self._outside(name, args)
        return touches

    def _outside(self, name: str, args: list[Any]) -> Touches:
        self.went_outside = True
        if name in _OF_CHANCE:
            self.uses_chance = True
            return []
        texts = [each for each in args if isinstance(each, str | bytes | os.PathLike)]
        if name == "open" and texts and texts[0] is args[0]:
            mode = args[1] if len(args) > 1 else "r"
            reads = mode in ("r", "rb", "rt", os.O_RDONLY) or str(mode).lower().startswith("utf")
            return _of_file(texts[0], not reads)
        if name in ("listdir", "scandir"):
            return [(_file(texts[0] if texts else "."), "entries", True)]
        if not texts:
            return [(OUTSIDE, SHAPE, True)]
        changes = name not in _LOOK_AT_FILES
        return [touch for path in texts for touch in _of_file(path, changes, changes)]

    # Whole objects.

    def reach(
        self, values: Iterable[Any], depth: int, deep: bool = True, unsplit: bool = False
    ) -> Touches:
        """Return the touches on these objects and, if `deep`, on all that they lead to.

        With `unsplit`, the code may be long enough to let other threads run.
        """
        touches: Touches = []
        values = [*values]
        todo = [(each, depth) for each in values]
        met: set[tuple[int, int]] = set()
        for thing, level in todo:  # which grows
            kind = type(thing)
            if kind in _CALLBACKS and (needed := _depth_of_call(thing)) > depth:
                return self.reach(values, needed, True, unsplit)  # it may be given any of them
            if not deep and _is_adapter(kind):
                return self.reach(values, depth, True, unsplit)
            if kind in _NOTHING or (id(thing), level) in met or issubclass(kind, type | ModuleType):
                continue
            met.add((id(thing), level))
            if kind in _BOUND:  # it may be called
                todo.append((thing.__self__, WRITES))
            elif kind is MethodType:
                todo.append((thing.__self__, level if self.sees(thing) else WRITES))
            else:
                parts = self._touch(thing, level, touches, unsplit)
                if deep or _leads_on(kind):
                    todo += [(part, level) for part in parts]
                todo += [(part, WRITES) for part in self._held_unwatched(thing)]
            if len(todo) > MOST:
                return ANYTHING
        return touches

    def _held_unwatched(self, thing: Any) -> Iterable[Any]:
        """Return what a generator or coroutine may change as it goes on, if it is not watched."""
        kind = type(thing)
        if kind is not GeneratorType and not hasattr(kind, "cr_code"):
            return ()
        code = thing.gi_code if kind is GeneratorType else thing.cr_code
        return (
            ()
            if self.follows(code.co_filename)
            else filter(_is_not_namespace, gc.get_referents(thing))
        )

    def _touch(self, thing: Any, level: int, touches: Touches, unsplit: bool) -> Iterable[Any]:
        """Add the touches on one object, and return its parts."""
        kind: Any = type(thing)
        base, write = compiled_base(kind), level == WRITES
        if is_ours(kind) and not is_plumbing(kind):
            is_output = kind.__module__.endswith((".output", ".trial"))
            touches += [] if is_output or kind is Engine else [(KERNEL, SHAPE, True)]
            return ()
        # It guards its own parts, and what it holds is only passed on.
        if is_plumbing(kind) or is_pytests_session(kind) or kind in (Context, ContextVar):
            touches.append((thing, SHAPE, write))
            return ()
        if kind is GeneratorType or hasattr(kind, "cr_code"):
            touches.append((thing, SHAPE, True))
            return ()
        if kind.__name__.startswith("async_generator_a"):  # to hold it would keep that alive
            return ()
        if kind in weakref.ProxyTypes or base is weakref.ref:
            return [weakref.ref.__call__(thing)] if base is weakref.ref else _behind(thing)
        parts: list[Any] = []
        if level != USES and kind is not base:
            parts.append(own_dict(thing))
            for slot in (slot for each in kind.__mro__ for slot in slots_of(each)):
                touches.append((thing, slot.__name__, write))
            parts += gc.get_referents(thing)
        if base is object:
            return parts
        if package_of(base) not in _KEEP_THE_GIL:
            touches += self._foreign(thing, write, unsplit)
            return ()
        if base in (tuple, frozenset, slice) or base in VALUES:
            return parts + gc.get_referents(thing)
        # An iterator is moved on by whoever reads it.
        touches.append((thing, SHAPE, write or lookup(kind, "__next__") is not NULL))
        if kind is CellType:
            return ()
        if issubclass(base, dict):
            keys = [*dict.keys(thing)]
            touches += [(thing, key, write) for key in keys if is_value(key)]
            return [*parts, *keys, *dict.values(thing)]
        if base is list or base.__name__ == "deque":
            items = [*base.__iter__(thing)]  # type: ignore[attr-defined]
            touches += [(thing, place, write) for place in range(len(items))]
            return parts + items
        own = own_dict(thing) if kind is not base and level == USES else None
        return parts + [each for each in gc.get_referents(thing) if each is not own]

    def _foreign(self, thing: Any, write: bool, unsplit: bool) -> Touches:
        """It is a compiled library's, such as a file or an array."""
        base: Any = compiled_base(type(thing))
        if base.__hash__ not in (None, object.__hash__) or callable(thing):
            return []  # a value, or a function
        if package_of(base) == "numpy":  # a view shares the memory of its base
            while isinstance(getattr(thing, "base", None), base):
                thing = thing.base
        if base.__name__ in _STAY_INSIDE:
            return [(thing, SHAPE, True)]
        if package_of(base) not in _REACH_OUTSIDE:
            # To read or write one item is atomic, but a longer call may be half done at the time.
            return [(thing, SHAPE, write), (thing, UNSPLIT, unsplit)]
        self.went_outside = True
        path = getattr(thing, "name", None) if package_of(base) in ("io", "_io") else None
        if isinstance(path, str) and not path.startswith("<"):
            return _of_file(path, getattr(thing, "mode", "w") not in ("r", "rb"))
        is_console = path is not None
        return [(OUTSIDE, SHAPE, True), (thing, SHAPE if is_console else UNSPLIT, True)]


def is_vague(touches: Touches) -> bool:
    return any(touch[0] is WORLD for touch in touches)


def _users_call(function: Any) -> Touches:
    """Return more touches of a call. A library makes these all the time, and to no effect."""
    if type(function) is weakref.ref:  # any step may drop the last reference to its object
        return [*ANYTHING, (function, SHAPE, False)]
    is_clock = type(function) is BuiltinFunctionType and function.__qualname__ in _CLOCKS
    return [(CLOCK, SHAPE, True)] * is_clock


def _depth_of_call(function: Any) -> int:
    """Return how deep one of `_CALLBACKS` goes into what it is called with."""
    if type(function) is MethodDescriptorType:
        changes = issubclass(function.__objclass__, (*_CONTAINERS, deque))
        return WRITES if changes and function.__name__ not in LOOKS else USES
    return READS if type(function) is attrgetter else WRITES


def _is_adapter(kind: type) -> bool:
    """Say whether a class is an iterator that looks into what other iterators give it."""
    return kind in (map, filter, zip) or kind.__module__ == "itertools"


def _leads_on(kind: type) -> bool:
    """Say whether to use an object is to use what it refers to, as with an iterator or a view."""
    return lookup(kind, "__next__") is not NULL or kind.__name__.startswith(_VIEWS)


def _is_not_namespace(thing: Any) -> bool:
    return not (type(thing) is dict and "__builtins__" in thing)


def _behind(proxy: Any) -> list[Any]:
    try:
        return [proxy.__repr__.__self__]
    except ReferenceError:
        return []


def _file(path: Any) -> Name:
    return Name(f"the file {os.path.abspath(os.fsdecode(path))}")


def _of_file(path: Any, write: bool, unsplit: bool = True) -> Touches:
    file = _file(path)
    touches: Touches = [(file, SHAPE, write), *[(file, UNSPLIT, write)] * unsplit]
    if write:  # it may be new. Such changes commute, and only a listing conflicts with them.
        touches.append((Name(os.path.dirname(file)), "entries", False))
    return touches
