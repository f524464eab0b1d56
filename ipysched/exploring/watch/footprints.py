"""What an instruction is about to read and write. If that is not plain, the answer is `ANYTHING`.

`reach.py` narrows that answer down. Tokens of versions 2 and 3 count the instructions whose answer
here is not empty, so no answer may become empty, or cease to be.

A *touch* is an object, a part of it, and whether that is written. Variables and attributes are
items of the dict that holds them, so that `vars(x)["n"]` and `x.n` are one place. A container's
SHAPE is its keys or its length, and to write that stands for writing all of it.
"""

import gc
from _thread import LockType, RLock
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from sys import getrefcount
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    FrameType,
    FunctionType,
    GeneratorType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
    WrapperDescriptorType,
)
from typing import Any

from .bytecode import NULL

Touch = tuple[Any, Any, bool]
Touches = list[Touch]
SHAPE: Any = ...
WORLD = object()  # every touch reads it, so that to write it is to touch anything
ANYTHING: Touches = [(WORLD, SHAPE, True)]
MOST = 200  # objects that are looked through for one instruction

VALUES = {int, float, str, bytes, bool, complex, type(None), range}
INERT = {*VALUES, FunctionType, BuiltinFunctionType, type, object, LockType, RLock}
MAPPINGS = {dict, defaultdict, OrderedDict}
CONTAINERS = {list, set, deque, *MAPPINGS}
_VIEWS: set[type] = {type({}.keys()), type({}.values()), type({}.items())}
_ITERABLES: Any = [], (), "", "é", b"", range(0), set(), deque(), {}, {}.values(), {}.items()
ITERATORS: set[type] = {*(type(iter(each)) for each in _ITERABLES), type(reversed([0]))}
ITERATORS |= {enumerate, zip}
_FUNCTIONS = {
    FunctionType, MethodDescriptorType, WrapperDescriptorType, ClassMethodDescriptorType,
    staticmethod,
}  # fmt: skip
_USUAL = {*INERT, *CONTAINERS, tuple, frozenset, SimpleNamespace, BaseException} - {type}
_GETTERS = {kind.__getattribute__ for kind in _USUAL}
_SETTERS = {kind.__setattr__ for kind in _USUAL}
_NO_PROTOCOL = ("__init__", "__enter__", "__exit__", "__call__", "__post_init__", "__annotate")
_HEAP_TYPE, _IMMUTABLE = 1 << 9, 1 << 8


def lookup(kind: type, name: str) -> Any:
    """Return what a class has under a name, and run none of its code."""
    for base in kind.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return NULL


def is_primitive(kind: type) -> bool:
    """Say whether instances are changed by calls that count as writing their SHAPE."""
    modules = "threading", "queue", "concurrent.futures._base", "concurrent.futures.thread"
    return any(base.__module__ in modules for base in kind.__mro__)


def is_value(key: Any) -> bool:
    return type(key) in VALUES or (type(key) is tuple and all(map(is_value, key)))


def item_touches(mapping: Any, key: Any, write: bool) -> Touches:
    return [(mapping, SHAPE, write and key not in mapping), (mapping, key, write)]


class Footprints:
    """Each action takes the frame, the instruction's name and its operands."""

    def __init__(self, follows: Callable[[str], bool]) -> None:
        self.follows = follows

    def sees(self, function: Any) -> bool:
        """Say whether a call goes straight to code that reports its own accesses."""
        while type(function) in (MethodType, staticmethod):
            function = function.__func__
        return type(function) is FunctionType and self.follows(function.__code__.co_filename)

    def unknown(self, frame: FrameType, name: Any, values: Any) -> Touches:
        return ANYTHING

    # Variables.

    def load_global(self, frame: FrameType, name: str, values: Any) -> Touches:
        scope = frame.f_globals
        touches = [(scope, SHAPE, False), (scope, name, False)]
        return touches if name in scope else touches + item_touches(frame.f_builtins, name, False)

    def store_global(self, frame: FrameType, name: str, values: Any) -> Touches:
        return item_touches(frame.f_globals, name, True)

    def load_name(self, frame: FrameType, name: str, values: Any) -> Touches:
        return self.load_global(frame, name, ()) if frame.f_locals is frame.f_globals else ANYTHING

    def store_name(self, frame: FrameType, name: str, values: Any) -> Touches:
        return self.store_global(frame, name, ()) if frame.f_locals is frame.f_globals else ANYTHING

    def load_cell(self, frame: FrameType, name: str, values: Any) -> Touches:
        return [(values[0], name, False)]

    def store_cell(self, frame: FrameType, name: str, values: Any) -> Touches:
        return [(values[0], name, True)]

    # Attributes.

    def load_attribute(self, frame: FrameType, name: str, values: Any) -> Touches:
        return self.attribute(values[0], name, False)

    def store_attribute(self, frame: FrameType, name: str, values: Any) -> Touches:
        return self.attribute(values[0], name, True)

    def attribute(self, owner: Any, name: str, write: bool) -> Touches:
        kind = type(owner)
        if write and name.startswith("__"):
            return ANYTHING
        if kind is ModuleType:
            return item_touches(vars(owner), name, write) if name in vars(owner) else ANYTHING
        if issubclass(kind, type):
            return self._of_class(owner, name, write)
        hook = lookup(kind, "__setattr__" if write else "__getattribute__")
        if type(hook) is not WrapperDescriptorType or hook not in (_SETTERS if write else _GETTERS):
            return [] if self.sees(hook) else ANYTHING
        touches = in_classes(kind, name)
        found = lookup(kind, name)
        if type(found) is property:
            return touches if self.sees(found.fset if write else found.fget) else ANYTHING
        if not self._is_passive(found):
            slot = type(found) is MemberDescriptorType and found.__objclass__.__flags__ & _HEAP_TYPE
            return [*touches, (owner, name, write)] if slot else ANYTHING
        if kind.__dictoffset__ and lookup(kind, "__dict__") is NULL:  # hidden, as a Task's is
            return ANYTHING
        own = object.__getattribute__(owner, "__dict__") if kind.__dictoffset__ else None
        fallback = lookup(kind, "__getattr__") if found is NULL and not write else NULL
        if fallback is not NULL and name not in (own or ()) and not self.sees(fallback):
            return ANYTHING
        if own is not None:
            touches += item_touches(own, name, write)
            if (write or name in own or found is NULL) and is_primitive(kind):
                touches.append((owner, SHAPE, write))
        return touches

    def _of_class(self, owner: type, name: str, write: bool) -> Touches:
        if type(owner).__module__ not in ("builtins", "abc") or name.startswith("__"):
            return ANYTHING
        if write:
            return [(owner, name, True)]
        return in_classes(owner, name) if self._is_passive(lookup(owner, name)) else ANYTHING

    def _is_passive(self, found: Any) -> bool:
        """Say whether to fetch a class's attribute does no more than bind it."""
        kind = type(found)
        if kind is classmethod:
            return type(found.__func__) is FunctionType
        return kind in _FUNCTIONS or lookup(kind, "__get__") is lookup(kind, "__set__") is NULL

    # Items.

    def load_item(self, frame: Any, name: Any, values: Any) -> Touches:
        return self._subscript(values[0], values[1], "__getitem__")

    def store_item(self, frame: Any, name: Any, values: Any) -> Touches:
        return self._subscript(values[0], values[1], "__setitem__")

    def delete_item(self, frame: Any, name: Any, values: Any) -> Touches:
        return self._subscript(values[0], values[1], "__delitem__")

    def _subscript(self, owner: Any, key: Any, method: str) -> Touches:
        kind, write = type(owner), method != "__getitem__"
        if kind not in CONTAINERS:
            if kind in (tuple, str, bytes, range):
                return self.read([key])
            return [] if self.sees(lookup(kind, method)) else ANYTHING
        if kind is defaultdict and not write:
            if owner.default_factory not in (int, float, list, set, dict) or not is_value(key):
                return ANYTHING
            write = key not in owner
        if method != "__delitem__":
            if kind in MAPPINGS and is_value(key):
                return item_touches(owner, key, write)
            if kind not in MAPPINGS and type(key) is int:
                return [(owner, SHAPE, False), (owner, key + len(owner) * (key < 0), write)]
        if type(key) is slice and method == "__setitem__":
            return ANYTHING
        whole = [(owner, SHAPE, True)] if write else self.read([owner], deep=False)
        return [*whole, *self.read([key])]

    def contains(self, frame: Any, name: Any, values: Any) -> Touches:
        key, owner = values
        if (type(owner) in MAPPINGS or type(owner) is set) and is_value(key):
            return [(owner, SHAPE, False)]
        return self.read(values)

    # Whole objects.

    def examine(self, frame: Any, name: Any, values: Any) -> Touches:
        return self.read(values)

    def update(self, frame: Any, name: Any, values: Any) -> Touches:
        changed = [(values[0], SHAPE, True)] if type(values[0]) in CONTAINERS else []
        return changed + self.read(values)

    def test(self, frame: Any, name: Any, values: Any) -> Touches:
        kind = type(values[0])
        if kind in CONTAINERS:
            return [(values[0], SHAPE, False)]
        if kind in INERT or kind is tuple:
            return []
        return [] if lookup(kind, "__bool__") is lookup(kind, "__len__") is NULL else ANYTHING

    def iterate(self, frame: Any, name: Any, values: Any) -> Touches:
        kind = type(values[0])
        if kind in ITERATORS or kind is GeneratorType or self.sees(lookup(kind, "__iter__")):
            return []
        return self.read(values, deep=False)

    def advance(self, frame: Any, name: Any, values: Any) -> Touches:
        private = getrefcount(values[0]) == 3  # the stack, `values` and the argument
        iterator = values[0]
        if private and type(iterator) is GeneratorType:
            return [] if self.follows(iterator.gi_code.co_filename) else ANYTHING
        touches = self.read(values, deep=False)
        return [touch for touch in touches if not (private and touch[0] is iterator)]

    def read(self, values: Iterable[Any], deep: bool = True) -> Touches:
        """Return what compiled code touches as it compares, hashes, prints or iterates values."""
        touches: Touches = []
        todo = [each for each in values if type(each) not in INERT]
        for value in todo:  # which grows
            kind = type(value)
            parts: Any = ()
            if kind in CONTAINERS:
                keys = value if kind in MAPPINGS else range(len(value) * (kind is not set))
                if len(value) > MOST or not (kind not in MAPPINGS or all(map(is_value, keys))):
                    touches.append((value, SHAPE, True))
                else:
                    touches += [(value, SHAPE, False), *((value, key, False) for key in keys)]
                if deep:
                    parts = (*value, *value.values()) if kind in MAPPINGS else value
            elif kind in (tuple, frozenset):
                parts = value if deep else ()
            elif kind in ITERATORS or kind in _VIEWS or kind is slice:
                touches += [(value, SHAPE, True)] * (kind in ITERATORS)
                parts = gc.get_referents(value)
                if kind is zip:
                    parts = [each for part in parts if type(part) is tuple for each in part]
            elif not _has_no_protocol(kind):
                return ANYTHING
            todo += [each for each in parts if type(each) not in INERT]
            if len(todo) > MOST:
                return ANYTHING
        return touches


def in_classes(kind: type, name: str) -> Touches:
    return [(base, name, False) for base in kind.__mro__ if not base.__flags__ & _IMMUTABLE]


def _has_no_protocol(kind: type) -> bool:
    """Say whether instances have only what `object` gives them, which reads none of their state."""
    return not any(
        name.startswith("__") and callable(value) and not name.startswith(_NO_PROTOCOL)
        for base in kind.__mro__[:-1]
        for name, value in vars(base).items()
    )
