"""Keeps the definitions in step with the cells, as they are edited and run again.

Two things would otherwise set a used kernel apart from a fresh one. A cell that is edited to define
another name would leave the old one behind. And in a second Run All, an early run would include
what later cells defined the first time round.
"""

import re
from typing import Any

from .definitions import Definition, shared_name
from .notebook import Notebook

MOST_RUNS = 200  # that are remembered by their number, where cells have no id


class Cells:
    """Knows which cell made each definition, where the front end gives cells an id."""

    def __init__(self, notebook: Notebook) -> None:
        self.notebook = notebook
        self.cell: str | None = None  # the one that is running
        self.makers: dict[str, set[str | None]] = {}  # the cells that have defined each name
        self.earlier: list[Definition] = []  # what this cell defined before, and has not again yet
        self.stale: list[str] = []  # those of them that it has now shown to be out of date
        self.since_load: dict[str, None] = {}  # the names defined since `%load_ext` last ran
        self.runs_since_load = 0
        self.ever: set[tuple[str, str]] = set()  # the kind and name of each definition so far
        self.ran_with: dict[str | int, set[str]] = {}  # the names that each run had, last time

    def loaded(self) -> None:
        self.since_load, self.runs_since_load = {}, 0

    def before_cell(self, info: Any) -> None:
        self.cell = info.cell_id
        definitions = self.notebook.definitions.values()
        self.earlier = [each for each in definitions if self._made_here(each.name)]
        commented_out = not re.sub("#.*", "", info.raw_cell).strip()
        self.stale = [each.name for each in self.earlier if commented_out]

    def _made_here(self, name: str) -> bool:
        return self.cell is not None and self.cell in self.makers[name]

    def after_cell(self, result: Any) -> None:
        if result is not None and result.success:
            self._drop_stale()
        self.cell, self.earlier, self.stale = None, [], []

    def _only_here(self, names: list[str]) -> list[str]:
        defined = self.notebook.definitions
        return [name for name in names if name in defined and len(self.makers[name]) == 1]

    def _drop_stale(self) -> None:
        self.notebook.forget(self._only_here(self.stale))
        for name in self.stale:
            self.makers[name].discard(self.cell)
        self.stale = []

    def _from_further_down(self, definitions: list[Definition]) -> list[str]:
        """Return what is in the way of a cell that runs again, and was defined before `%load_ext`.

        A notebook may use a name for something else after `%scheduler reset`.
        """
        again = [new for new in definitions if (new.kind, new.name) in self.ever]
        return [
            name
            for name, old in self.notebook.definitions.items()
            if name not in self.since_load and any(shared_name(new, old) for new in again)
        ]

    def define(self, definitions: list[Definition]) -> None:
        """Record definitions. A new name goes where those that its cell used to define stand."""
        # A scratch cell that held `%channel` and now holds `%%tasklet` has renamed nothing.
        alike = [each for each in self.earlier if bool(each.body) == bool(definitions[0].body)]
        outdated = self.stale + [each.name for each in alike]
        notebook, stale = self.notebook, self._only_here(outdated)
        stale += [name for name in self._from_further_down(definitions) if name not in stale]
        order = [*notebook.definitions]
        notebook.define(definitions, replacing=stale)
        names = [*dict.fromkeys(definition.name for definition in definitions)]
        new = [name for name in names if name not in order]
        self.ever.update((definition.kind, definition.name) for definition in definitions)
        if stale and new:
            place = order.index(stale[0])
            notebook.reorder([*order[:place], *new, *order[place:]])
        notebook.forget(name for name in stale if name not in names and name not in outdated)
        for name in new:
            self.makers[name] = set()
        for name in names:
            self.makers[name].add(self.cell)
            self.since_load[name] = None
        self.earlier = [each for each in self.earlier if each not in alike]
        self.stale = [name for name in outdated if name not in names]

    def before_run(self) -> None:
        """Drop what a fresh kernel would not have defined by now.

        This is a Run All if `%load_ext` has run again, and after it the cell of every definition
        that this same run had last time.
        """
        self._drop_stale()
        notebook = self.notebook
        run = self.cell or self.runs_since_load
        self.runs_since_load += 1
        redone = [name for name in self.since_load if name in notebook.definitions]
        before = self.ran_with.get(run, set()) & notebook.definitions.keys()
        if before and before.issubset(redone):
            notebook.forget(notebook.definitions.keys() - redone)
            notebook.reorder(redone)
        if self.cell or self.runs_since_load <= MOST_RUNS:
            self.ran_with[run] = set(notebook.definitions)
