"""Numbers for objects. Unlike an `id`, one is never given to another object."""

from sys import getrefcount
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
