"""Names for what is touched, which two runs share for as long as they go the same way."""

from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any
from weakref import ref

from ...kernel.actor import Actor
from ...trace.places import is_users
from ..watch.calls import THREADS
from ..watch.footprints import SHAPE, VALUES, WORLD
from ..watch.numbers import Numbers
from ..watch.reach import Name

# What is touched, and which part. The first is a number, or a text for what outlasts a run.
Key = tuple[int | str, Any]
EVERYTHING: Key = ("everything", SHAPE)


class Places(Numbers):
    """Modules and classes go by their names. It also notes which of their variables are in use."""

    def __init__(self) -> None:
        super().__init__()
        self.known |= {id(WORLD): (EVERYTHING[0], [WORLD]), id(THREADS): ("threads", [THREADS])}
        # Those that have been written, or hold something that can change: by the owner's name,
        # their own, and the owner's id, the mapping that they are in.
        self.variables: dict[tuple[str, str, int], Any] = {}
        self.has_finalisers = False
        self.has_own_finalisers = False  # the user has written one

    def _new(self, thing: Any) -> Any:
        kind = type(thing)
        if kind is dict and ("__builtins__" in thing or "__spec__" in thing):
            return f"module {thing.get('__name__')}"
        if isinstance(thing, type):
            if type(finaliser := vars(thing).get("__del__")) is FunctionType:
                self.has_finalisers = True
                self.has_own_finalisers |= is_users(finaliser.__code__.co_filename)
            return f"class {thing.__qualname__}"
        if kind is ref:  # the program is about to ask whether an object has died
            self.has_finalisers = True
            self.let_go()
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
