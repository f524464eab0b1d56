"""Numbers for objects. Unlike an `id`, one is never given to another object."""

from typing import Any
from weakref import ref


class Numbers:
    """Numbers objects as they are met. It keeps alive only those that cannot say when they die."""

    def __init__(self) -> None:
        self.known: dict[int, tuple[Any, Any]] = {}  # by id: the number, and a hold on the object
        self.count = 0

    def of(self, thing: Any) -> Any:
        entry = self.known.get(id(thing))
        if entry is None or (type(entry[1]) is ref and entry[1]() is not thing):
            weak = type(thing).__weakrefoffset__
            entry = self.known[id(thing)] = self.count, ref(thing) if weak else [thing]
            self.count += 1
        return entry[0]
