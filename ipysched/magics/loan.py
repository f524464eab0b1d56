"""Lends the notebook to an experiment, and takes it back as it was."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ..comparing.outside import Outside, Variable, contents_of, fill, key_of, same
from ..kernel.objects import attributes_of, restore_attributes
from .definitions import Lasting


def watch(namespace: dict[str, Any], names: Iterable[str]) -> dict[str, Variable]:
    return {name: Variable(namespace, name) for name in sorted(names) if name in namespace}


class Leftovers:
    """What the notebook's own runs have done to variables that ordinary cells made.

    An experiment starts without it, or the last run would be counted in each of its own.
    """

    def __init__(self) -> None:
        self.changes: dict[object, tuple[Any, Any, Any]] = {}  # a holder, before and after

    def _without(self, holder: Any, present: Any) -> Any:
        """Return what a holder would hold but for the runs. What a cell has changed since stays."""
        _, before, after = self.changes.get(key_of(holder), (None, present, present))
        if same(after, present):
            return before
        if not isinstance(present, dict):
            return present
        theirs = {key for key, value in after.items() if key in present and present[key] is value}
        return {
            key: before[key] if key in theirs else value
            for key, value in present.items()
            if key in before or key not in theirs
        }

    @contextmanager
    def noting(self, namespace: dict[str, Any], names: Iterable[str]) -> Iterator[None]:
        """Note what a run does to all that these variables lead to."""
        noted = Outside(watch(namespace, names)).noted
        befores = [(holder, self._without(holder, held)) for _, holder, held in noted]
        try:
            yield
        finally:
            self.changes = {
                key_of(holder): (holder, before, after)
                for holder, before in befores
                if not same(before, after := contents_of(holder))
            }

    def undo(self, outside: Outside) -> None:
        for _, holder, held in outside.noted:
            if key_of(holder) in self.changes:
                fill(holder, self._without(holder, held))


class Loan:
    """Notes the variables, and the state of the channels, mailboxes and dispatchers.

    An experiment cannot work on a copy, because the notebook's functions are tied to the real
    variables. `outside` has noted what is inside those that a run may change.
    """

    def __init__(self, namespace: dict[str, Any], lasting: Lasting, outside: Outside) -> None:
        self.namespace, self.variables, self.outside = namespace, dict(namespace), outside
        self.states = [(e, attributes_of(e)) for copies in lasting.values() for e in copies]

    def close(self) -> None:
        """Put everything back."""
        for name in self.namespace.keys() - self.variables.keys():
            del self.namespace[name]
        self.namespace.update(self.variables)
        self.outside.restore()
        for thing, attributes in self.states:
            restore_attributes(thing, attributes)
