"""Whose a class is, and how much of its instances is written in C."""

import sys
from _thread import LockType, RLock
from collections.abc import Callable
from functools import lru_cache
from types import BuiltinFunctionType, MemberDescriptorType
from typing import Any, TypeVar

from ...trace.places import is_users

_HEAP_TYPE, _IMMUTABLE = 1 << 9, 1 << 8
_WORD = tuple.__itemsize__
_PLUMBING = "threading", "queue", "asyncio", "concurrent", "_asyncio", "_queue", "_thread"
_OF_THE_SESSION = {"Config", "FixtureDef", "FixtureRequest", "Node", "TempPathFactory"}
T = TypeVar("T")


def _by_class(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keep the answers for the latest classes. A model may make new ones in each run."""
    return lru_cache(maxsize=1024)(function)


def package_of(thing: Any) -> str:
    """Return the package that a class or function comes from, or "" for the user's own."""
    module = str(getattr(thing, "__module__", ""))
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return "" if isinstance(file, str) and is_users(file) else module.partition(".")[0]


@_by_class
def is_ours(kind: type) -> bool:
    """Say whether a class is the scheduler's, or is made from one that is."""
    return any(package_of(base) == "ipysched" for base in kind.__mro__)


@_by_class
def is_plumbing(kind: type) -> bool:
    """Say whether a class is one of Python's own for concurrency, or is made from one that is."""
    return any(package_of(base) in _PLUMBING for base in kind.__mro__)


@_by_class
def is_pytests_session(kind: type) -> bool:
    """Say whether a class leads from a fixture to all of pytest, and holds no test's data."""
    return any(
        base.__name__ in _OF_THE_SESSION and package_of(base) == "_pytest" for base in kind.__mro__
    )


def is_lock(thing: Any) -> bool:
    return type(thing) is LockType or type(thing) is RLock


def slots_of(kind: type) -> list[Any]:
    """Return the descriptors of the slots that a class itself declares."""
    members = vars(kind).values() if "__slots__" in vars(kind) else ()
    return [each for each in members if type(each) is MemberDescriptorType]


@_by_class
def compiled_base(kind: Any) -> type:
    """Return the nearest class that is written in C. All else is in slots or in the `__dict__`."""
    while kind.__flags__ & _HEAP_TYPE and not kind.__flags__ & _IMMUTABLE:
        growth = kind.__basicsize__ - kind.__base__.__basicsize__
        has_own_new = type(vars(kind).get("__new__")) is BuiltinFunctionType
        if has_own_new or growth > _WORD * (len(slots_of(kind)) + 2):  # a dict and weak references
            break
        kind = kind.__base__
    return kind  # type: ignore[no-any-return]


def own_dict(thing: Any) -> dict[str, Any] | None:
    """Return an object's `__dict__`, if it has one, and run none of its code."""
    if not type(thing).__dictoffset__:
        return None
    try:
        own = object.__getattribute__(thing, "__dict__")
    except AttributeError:
        return None
    return own if type(own) is dict else None
