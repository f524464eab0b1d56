"""Names for what is touched, which two runs share for as long as they go the same way."""

from typing import Any
from weakref import ref

from ..watch.footprints import SHAPE, WORLD

Key = tuple[int, Any]  # an object's number, and the part
EVERYTHING: Key = (0, SHAPE)


class Numbers:
    """Numbers objects as they are met. It keeps alive only those that cannot say when they die."""

    def __init__(self) -> None:
        self.known: dict[int, tuple[int, Any]] = {id(WORLD): (0, WORLD)}
        self.count = 1

    def of(self, thing: Any) -> int:
        entry = self.known.get(id(thing))
        if entry is None or (type(entry[1]) is ref and entry[1]() is not thing):
            weak = type(thing).__weakrefoffset__
            entry = self.known[id(thing)] = self.count, ref(thing) if weak else [thing]
            self.count += 1
        return entry[0]
