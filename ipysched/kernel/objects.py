"""A base for compiled classes whose objects users hold. This file is never compiled."""

from typing import Any


class PythonObject:
    """Its subclasses take new attributes and weak references, as Python's own classes do."""

    def _attributes(self) -> dict[str, Any]:
        """Return them all by name. Those of a compiled class are not in `vars`."""
        state: Any = self.__getstate__()
        own = {name: each for name, each in state.items() if name != "__dict__"}
        return own | getattr(self, "__dict__", {})
