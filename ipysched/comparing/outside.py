"""State that lives outside a model, and that its runs may change all the same."""

import pickle
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from operator import is_
from random import Random
from types import CellType, FunctionType, MethodType, SimpleNamespace
from typing import Any, NamedTuple

from ..trace.places import is_users, with_inner

MOST_ITEMS = 1_000  # the items of a larger container are noted, but not looked into
MOST_HOLDERS = 20_000
MOST_BYTES = 1_000_000  # of a numpy array
_PLAIN = frozenset([int, float, str, bytes, bool, type(None)])
_MISSING = object()

Contents = list[Any] | dict[Any, Any] | bytes


class Variable(NamedTuple):
    """A global variable."""

    namespace: dict[str, Any]
    name: str


class Noted(NamedTuple):
    """Something that can change, what it held, and the variable through which it was reached."""

    variable: str
    holder: Any
    contents: Contents


def _is_users(module: str | None) -> bool:
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    return is_users(file) if file and module != "__main__" else module in ("__main__", None)


def _is_array(thing: Any) -> bool:
    return type(thing) is getattr(sys.modules.get("numpy"), "ndarray", None)


def contents_of(thing: Any) -> Contents | None:
    """Return what a thing holds now, or None if it is not one that we watch.

    A library's objects are not: they may change for reasons of their own, on other threads.
    """
    if isinstance(thing, Variable):
        return {name: thing.namespace[name] for name in [thing.name] if name in thing.namespace}
    if isinstance(thing, list | deque | set):
        return [*thing]
    if isinstance(thing, dict):
        return dict(thing)
    if _is_array(thing):
        return thing.tobytes() if thing.nbytes <= MOST_BYTES and not thing.dtype.hasobject else None
    kind = thing if isinstance(thing, type) else type(thing)
    if kind is CellType:
        slots = ["cell_contents"]
    elif kind is SimpleNamespace or _is_users(kind.__module__):
        slots = [] if kind is thing else [*getattr(kind, "__slots__", ())]
    else:
        return None
    found = dict(getattr(thing, "__dict__", {}))
    for slot in slots:
        with suppress(AttributeError, ValueError):
            found[slot] = getattr(thing, slot)
    return {key: each for key, each in found.items() if key[:2] != "__" or key == "__init__"}


def same(one: Any, other: Any) -> bool:
    """Say whether two contents are of the very same objects."""
    if isinstance(one, bytes) or other is None:
        return bool(one == other)
    if len(one) != len(other) or not all(map(is_, one, other)):
        return False
    return not isinstance(one, dict) or all(map(is_, one.values(), other.values()))


def fill(thing: Any, contents: Any) -> None:
    """Have a thing hold these contents again."""
    present: Any = contents_of(thing)
    if same(contents, present):
        return  # a paused tasklet may be looping over it
    if isinstance(contents, bytes):
        thing.flat = sys.modules["numpy"].frombuffer(contents, thing.dtype)
    elif isinstance(thing, list | deque | set | dict):
        thing.clear()
        (thing.extend if isinstance(thing, list | deque) else thing.update)(contents)
    elif isinstance(thing, Variable):
        thing.namespace.pop(thing.name, None)
        thing.namespace.update(contents)
    else:
        base: Any = type if isinstance(thing, type) else object
        for key in present.keys() - contents.keys():
            base.__delattr__(thing, key)
        for key, value in contents.items():
            if present.get(key, _MISSING) is not value:
                base.__setattr__(thing, key, value)


def _position(thing: Any) -> object:
    """Return how far a source of numbers has got, or None for any other thing."""
    if isinstance(thing, count):
        return repr(thing)
    if type(thing) is Random or type(thing).__module__.startswith("numpy.random"):
        with suppress(Exception):
            return pickle.dumps(thing)
    return None


def key_of(holder: Any) -> object:
    return (id(holder.namespace), holder.name) if isinstance(holder, Variable) else id(holder)


def reachable(roots: Mapping[str, Any]) -> Iterator[tuple[str, Any, Contents | None]]:
    """Yield each thing that the roots lead to, nearest first, with its variable and contents."""
    queue, seen = deque(roots.items()), dict[object, Any]()
    while queue and len(seen) < MOST_HOLDERS:
        name, thing = queue.popleft()
        if type(thing) in _PLAIN or key_of(thing) in seen:
            continue
        seen[key_of(thing)] = thing
        if type(thing) is dict and "__builtins__" in thing:
            continue  # a whole module's variables
        contents = contents_of(thing)
        yield name, thing, contents
        inside: Any = contents.values() if isinstance(contents, dict) else contents
        if isinstance(thing, FunctionType) and is_users(thing.__code__.co_filename):
            code, namespace = thing.__code__, thing.__globals__
            queue += zip(code.co_freevars, thing.__closure__ or (), strict=True)
            names = (name for each in with_inner([code]) for name in each.co_names)
            queue += [(n, Variable(namespace, n)) for n in names if n in namespace]
            defaults = thing.__defaults__ or ()
            queue += zip(code.co_varnames[: code.co_argcount][::-1], defaults[::-1], strict=False)
        elif isinstance(thing, MethodType):
            inside = thing.__self__, thing.__func__
        elif isinstance(thing, partial):
            inside = thing.func, thing.args, thing.keywords
        elif isinstance(thing, tuple) and contents is None:
            inside = thing
        elif contents is not None:
            queue += [(name, kind) for kind in getattr(thing, "__bases__", [type(thing)])]
        if inside and not isinstance(inside, bytes) and len(inside) <= MOST_ITEMS:
            queue += [(name, each) for each in inside]


class Outside:
    """What some variables hold now, down to the containers and the user's objects inside them."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.noted: list[Noted] = []
        self.positions: list[tuple[str, Any, object]] = []
        for name, thing, contents in reachable(roots):
            if contents is not None:
                self.noted.append(Noted(name, thing, contents))
            elif (position := _position(thing)) is not None:
                self.positions.append((name, thing, position))

    def changed(self) -> list[str]:
        """Return the variables that hold something else by now."""
        names = [name for name, thing, held in self.noted if not same(held, contents_of(thing))]
        names += [name for name, thing, was in self.positions if _position(thing) != was]
        return [*dict.fromkeys(names)]

    def restore(self) -> None:
        """Put it all back, but for generators of numbers: every seed would get the same ones."""
        for _, thing, contents in self.noted:
            fill(thing, contents)
