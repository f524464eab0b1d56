"""A base for compiled classes whose objects users hold. This file is never compiled."""

from typing import Any


class PythonObject:
    """Its subclasses take new attributes and weak references, as Python's own classes do."""

    def __init__(self) -> None:
        self._has_dict = True  # an object of a compiled class has none until it is first used


def attributes_of(thing: object) -> dict[str, Any]:
    """Return an object's attributes by name. Those of a compiled class are not in `vars`."""
    state: Any = thing.__getstate__() or {}
    return {name: each for name, each in state.items() if name != "__dict__"} | vars(thing)


def restore_attributes(thing: object, attributes: dict[str, Any]) -> None:
    """Give an object the attributes that `attributes_of` has returned."""
    vars(thing).clear()
    for name, value in attributes.items():
        setattr(thing, name, value)
