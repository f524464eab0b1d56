"""Keeps the definitions in step with the cells, as they are edited, deleted and run again.

A cell defines what it defined when it last ran. Where two cells define one name, the later to run
is in force, in the place of the first.
"""

import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import count
from operator import is_

from IPython.core.error import UsageError

from .claims import Claim, in_force
from .definitions import Definition, shared_name
from .doubts import Doubts
from .notebook import Notebook
from .passes import Passes


class Cells:
    """Knows which cell made each definition."""

    def __init__(self, notebook: Notebook) -> None:
        self.notebook = notebook
        self.claims: list[Claim] = []  # in the order of the model
        self.cell: str | None = None  # the one that is running
        self.text = ""  # of that cell
        self.is_first = False  # no definition can stand above it
        self.outdated: list[Claim] = []  # its claims of last time, that it has not made again yet
        self.passes, self.doubts = Passes(), Doubts()
        self._serials = count()
        self._ever_made: set[tuple[str | None, str]] = (
            set()
        )  # each cell, and a name that it defined
        self._applied: dict[str, Claim] = {}

    def mark(self) -> int:
        """Return a number above the serial of every claim so far, and below every later one."""
        return next(self._serials)

    def begin(self, cell: str | None, text: str = "", is_first: bool = False) -> None:
        self.cell, self.text, self.is_first = cell, text, is_first
        self.outdated = [each for each in self.claims if cell is not None and each.cell == cell]

    def end(self, success: bool) -> None:
        """A cell that fails keeps what it defined before."""
        if success:
            self.drop_outdated()
        self.doubts.failed += self.outdated
        self.begin(None)

    def delete(self, cells: Collection[str]) -> None:
        """The front end says that these cells are gone."""
        self.doubts.deleted += [claim for claim in self.claims if claim.cell in cells]
        self.drop(lambda claim: claim.cell in cells)

    def start_afresh(self, serial: int) -> None:
        """Drop the claims that are older than a mark, which is where a Run All began."""
        self.passes.begin(serial, None)
        self.claims = [claim for claim in self.claims if claim.serial > serial]
        self.doubts = Doubts()
        for claim in self.claims:
            self.passes.note(claim)
        self._apply()

    def note_new_page(self) -> None:
        """The page has been opened again, and has forgotten the cells that were deleted on it."""
        self.doubts.unconfirmed = [*self.claims]

    def prepare_run(self) -> bool:
        """Tell the notebook which definitions a run in this cell uses, and the user of any doubt.

        Return whether the run is part of a pass from the top.
        """
        self.drop_outdated()
        claims, is_again = self.claims, self.passes.has_run(self.cell or self.text)
        present, skipped = self.passes.reach_run(self.cell, self.text, claims)
        in_pass = present is not None and not skipped
        if present is not None and in_pass:
            claims = present.in_order(claims)
            self.doubts.forget_before(present)
        if self.is_first:
            claims = [claim for claim in claims if claim.cell == self.cell]
        if self.is_first or (present is not None and present.places.keys() <= {present.opening}):
            skipped = []  # to run the opening cell alone is only to import something
        self.notebook.use(used := in_force(claims))
        for text in self.doubts.about(used, skipped, is_again and not in_pass):
            print(text, file=sys.stderr)
        return in_pass

    def drop_outdated(self) -> None:
        outdated, self.outdated = self.outdated, []
        self.drop(lambda claim: claim in outdated)
        if not any(claim.cell == self.cell for claim in self.claims):
            self.doubts.undefined += outdated

    def drop(self, is_gone: Callable[[Claim], bool]) -> None:
        self.claims = [claim for claim in self.claims if not is_gone(claim)]
        self._apply()

    def forget(self, names: Iterable[str]) -> None:
        """Drop all of some definitions, or none. It is no mistake if one has gone already."""
        known = {name for _, name in self._ever_made}
        chosen = {name if name in known else self.notebook.find(name).name for name in names}
        self.drop(lambda claim: claim.name in chosen)

    def define(self, definitions: list[Definition]) -> None:
        """Record all of some definitions, or none. A new name takes the place of the cell's old."""
        self._drop_later_uses(definitions)
        others = in_force(claim for claim in self.claims if claim not in self.outdated)
        self.notebook.check(definitions, [claim.definition for claim in others.values()])
        for definition in definitions:
            claim = Claim(definition, self.cell, self.mark())
            self._tell_of_replacing(claim, others)
            own = [old for old in self.claims if (old.cell, old.name) == (claim.cell, claim.name)]
            before = [*own, *(old for old in self.outdated if old in self.claims)]
            self.claims.insert(self.claims.index(before[0]) if before else len(self.claims), claim)
            own += [old for old in self.outdated if shared_name(definition, old.definition)]
            self.claims = [old for old in self.claims if old not in own]
            self._ever_made.add((claim.cell, claim.name))
            self.passes.note(claim)
        self._apply()

    def _is_from_below(self, old: Claim, name: str) -> bool:
        """Say whether a claim has followed this cell's to a name, and a pass has not reached it."""
        is_repeat = self.cell is not None and (self.cell, name) in self._ever_made
        return is_repeat and self.passes.is_left_over(old) and old.cell != self.cell

    def _drop_later_uses(self, definitions: list[Definition]) -> None:
        """A notebook may use a name for something else after a reset. That must not stop a pass."""
        for new in definitions:
            for old in [old for old in self.claims if self._is_from_below(old, new.name)]:
                if shared_name(new, old.definition):
                    self.drop(partial(is_, old))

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
        if another and not self._is_from_below(old, new.name):
            print(f"This replaces the earlier `{old.definition}`, which has the same name.")
            if new.name == new.kind == "setup":
                print("To keep both, give one a name, as in `%%setup locks`.")

    def _place_of(self, claim: Claim) -> int:
        same = (old for old in self.outdated if old.name == claim.name and old in self.claims)
        return next(map(self.claims.index, same), len(self.claims))

    def _apply(self) -> None:
        """Bring the notebook's definitions in line with the claims."""
        present = self.passes.present
        if present is not None and not present.has_missed(self.claims):
            self.claims = present.in_order(self.claims)
        notebook, wanted = self.notebook, in_force(self.claims)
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
