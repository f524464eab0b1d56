"""Keeps the definitions in step with the cells, as they are edited, deleted and run again.

A cell defines what it defined when it last ran. Where two cells define one name, the later to run
is in force, in the place of the first.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

from IPython.core.error import UsageError

from .definitions import Definition, shared_name
from .notebook import Notebook


@dataclass(eq=False)
class Claim:
    """A definition, the cell that made it, and when. Some front ends give a cell no id."""

    definition: Definition
    cell: str | None
    serial: int

    @property
    def name(self) -> str:
        return self.definition.name


def _in_force(claims: Iterable[Claim]) -> dict[str, Claim]:
    latest: dict[str, Claim] = {}
    for claim in claims:
        if claim.serial >= latest.setdefault(claim.name, claim).serial:
            latest[claim.name] = claim
    return latest


class Cells:
    """Knows which cell made each definition."""

    def __init__(self, notebook: Notebook) -> None:
        self.notebook = notebook
        self.claims: list[Claim] = []  # in the order of the model
        self.cell: str | None = None  # the one that is running
        self.is_first = False  # no definition can stand above it
        self.outdated: list[Claim] = []  # its claims of last time, that it has not made again yet
        self._serials = count()
        self._applied: dict[str, Claim] = {}

    def mark(self) -> int:
        """Return a number above the serial of every claim so far, and below every later one."""
        return next(self._serials)

    def begin(self, cell: str | None, is_first: bool = False) -> None:
        self.cell, self.is_first = cell, is_first
        self.outdated = [each for each in self.claims if cell is not None and each.cell == cell]

    def end(self, success: bool) -> None:
        """A cell that fails keeps what it defined before."""
        if success:
            self.drop_outdated()
        self.begin(None)

    def of_a_run(self) -> list[Definition]:
        """Return the definitions that a run in this cell uses."""
        return [
            definition
            for name, definition in self.notebook.definitions.items()
            if not self.is_first or self._applied[name].cell == self.cell
        ]

    def drop_outdated(self) -> None:
        outdated, self.outdated = self.outdated, []
        self.drop(lambda claim: claim in outdated)

    def drop(self, is_gone: Callable[[Claim], bool]) -> None:
        self.claims = [claim for claim in self.claims if not is_gone(claim)]
        self._apply()

    def forget(self, names: Iterable[str]) -> None:
        """Drop all of some definitions, or none."""
        chosen = {self.notebook.find(name).name for name in names}
        self.drop(lambda claim: claim.name in chosen)

    def define(self, definitions: list[Definition]) -> None:
        """Record all of some definitions, or none. A new name takes the place of the cell's old."""
        others = _in_force(claim for claim in self.claims if claim not in self.outdated)
        self.notebook.check(definitions, [claim.definition for claim in others.values()])
        for definition in definitions:
            claim = Claim(definition, self.cell, self.mark())
            self._tell_of_replacing(claim, others)
            own = [old for old in self.claims if (old.cell, old.name) == (claim.cell, claim.name)]
            before = [*own, *(old for old in self.outdated if old in self.claims)]
            self.claims.insert(self.claims.index(before[0]) if before else len(self.claims), claim)
            own += [old for old in self.outdated if shared_name(definition, old.definition)]
            self.claims = [old for old in self.claims if old not in own]
        self._apply()

    def _tell_of_replacing(self, claim: Claim, others: dict[str, Claim]) -> None:
        """Speak up where the code of another cell goes out of the model.

        The words are the same with and without ids, so that nbval sees what JupyterLab stored.
        """
        new = claim.definition
        if new.body is None or new.name not in others:
            return
        old = others[new.name]
        if claim.cell is None:
            another = old.definition.body is None or old.definition.body.source != new.body.source
        else:
            another = old.cell != claim.cell and self.claims.index(old) < self._place_of(claim)
        if another:
            print(f"This replaces the earlier `{old.definition}`, which has the same name.")

    def _place_of(self, claim: Claim) -> int:
        same = (old for old in self.outdated if old.name == claim.name and old in self.claims)
        return next(map(self.claims.index, same), len(self.claims))

    def _apply(self) -> None:
        """Bring the notebook's definitions in line with the claims."""
        notebook, wanted = self.notebook, _in_force(self.claims)
        for name in self._applied.keys() - wanted.keys():
            notebook.forget(name)
            del self._applied[name]
        for name, claim in wanted.items():
            if claim is self._applied.get(name):
                continue
            if name in self._applied and claim.serial < self._applied[name].serial:
                # It was hidden by another cell's, and may no longer fit.
                rest = [each.definition for each in wanted.values() if each.name != name]
                try:
                    notebook.check([claim.definition], rest)
                except UsageError:
                    self.claims.remove(claim)
                    return self._apply()
            notebook.define(claim.definition)
            self._applied[name] = claim
        return notebook.reorder(wanted)
