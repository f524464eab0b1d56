"""Names for what is touched, which two runs share for as long as they go the same way."""

from sys import getrefcount
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any
from weakref import ref

from ...kernel.actor import Actor
from ..watch.calls import THREADS
from ..watch.footprints import SHAPE, VALUES, WORLD
from ..watch.reach import Name

# What is touched, and which part. The first is a number, or a text for what outlasts a run.
Key = tuple[int | str, Any]
EVERYTHING: Key = ("everything", SHAPE)


class Numbers:
    """Numbers objects as they are met. It keeps alive only those that cannot say when they die."""

    def __init__(self) -> None:
        self.known: dict[int, tuple[Any, Any]] = {}  # by id: the number, and a hold on the object
        self.count = 0

    def of(self, thing: Any) -> Any:
        entry = self.known.get(id(thing))
        if entry is None or (type(entry[1]) is ref and entry[1]() is not thing):
            weak = type(thing).__weakrefoffset__
            entry = self.known[id(thing)] = self._new(thing), ref(thing) if weak else [thing]
        return entry[0]

    def _new(self, thing: Any) -> Any:
        self.count += 1
        return self.count - 1

    def find(self, thing: Any) -> Any:
        """Return an object's number, or None if it has none yet."""
        entry = self.known.get(id(thing))
        is_gone = entry is None or (type(entry[1]) is ref and entry[1]() is not thing)
        return None if is_gone else entry[0]  # type: ignore[index]

    def let_go(self) -> None:
        """Free the objects that nothing else refers to, as Python would have done already."""
        for key, (_, hold) in [*self.known.items()]:
            if type(hold) is list and getrefcount(hold[0]) == 2:  # the hold, and the argument
                del self.known[key]


class Places(Numbers):
    """Modules and classes go by their names. It also notes which of their variables are in use."""

    def __init__(self) -> None:
        super().__init__()
        self.known |= {id(WORLD): (EVERYTHING[0], [WORLD]), id(THREADS): ("threads", [THREADS])}
        # Those that have been written, or hold something that can change: by the owner's name,
        # their own, and the owner's id, the mapping that they are in.
        self.variables: dict[tuple[str, str, int], Any] = {}
        self.has_finalisers = False

    def _new(self, thing: Any) -> Any:
        kind = type(thing)
        if kind is dict and ("__builtins__" in thing or "__spec__" in thing):
            return f"module {thing.get('__name__')}"
        if isinstance(thing, type):
            self.has_finalisers |= type(vars(thing).get("__del__")) is FunctionType
            return f"class {thing.__qualname__}"
        return f"actor {thing.id}" if isinstance(thing, Actor) else super()._new(thing)

    def key(self, thing: Any, part: Any, write: bool) -> Key:
        if type(thing) is Name:
            return str(thing), part
        name = self.of(thing)
        if type(name) is int:
            return name, type(thing).__name__ + " as such" if part is SHAPE else part
        if type(part) is str and name.startswith(("module", "class")):
            owner = thing if type(thing) is dict else vars(thing)
            if write or _can_change(owner.get(part)):
                self.variables[name, part, id(thing)] = owner
        return name, part


def _can_change(value: Any) -> bool:
    kind = type(value)
    if kind in (classmethod, staticmethod, property):
        return _can_change(value.fget if kind is property else value.__func__)
    if kind is FunctionType:
        defaults = *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()
        has_cells = value.__code__.co_freevars not in ((), ("__class__",))
        return has_cells or bool(vars(value)) or any(map(_can_change, defaults))
    if kind is BuiltinFunctionType:
        return _can_change(value.__self__)
    return not (kind in VALUES or issubclass(kind, type | ModuleType))
