"""Recognises a pass from the top of the notebook, however slowly it is made.

The kernel never sees the page. But if the cell with `%load_ext` runs and then every definition
does, they have come in the order of the page. A run on the way needs only the definitions above it.
Which those are is known from the last time that its cell ran.
"""

from dataclasses import dataclass, field

from .claims import Claim


@dataclass
class Pass:
    """What has run since the opening cell did."""

    start: int  # a serial, below those of the claims that it has made
    opening: str | None  # that cell
    places: dict[str, int] = field(default_factory=dict)  # of its claims, by `Claim.origin`
    runs: list[str] = field(default_factory=list)  # the cells that have run the model

    def has_made(self, claim: Claim) -> bool:
        return claim.serial > self.start

    def has_missed(self, claims: list[Claim]) -> list[Claim]:
        """Return those of some claims whose names it has not defined."""
        names = {claim.name for claim in claims if self.has_made(claim)}
        return [claim for claim in claims if claim.name not in names]

    def in_order(self, claims: list[Claim]) -> list[Claim]:
        """Return those of some claims that it has made, in the order of the page."""
        made = filter(self.has_made, claims)
        return sorted(made, key=lambda claim: (self.places[claim.origin], claim.serial))


class Passes:
    """Follows the definitions and the runs."""

    def __init__(self) -> None:
        self.present: Pass | None = None
        self._above: dict[
            str, set[str | None]
        ] = {}  # by a cell with a run, the cells that it needs
        self._recent: set[str | None] = set()  # the cells that have defined since the last run

    def begin(self, start: int, opening: str | None) -> None:
        self.present, self._recent = Pass(start, opening), set()

    def note(self, claim: Claim) -> None:
        self._recent.add(claim.cell)
        if self.present is not None and claim.origin not in self.present.places:
            self.present.places[claim.origin] = len(self.present.places)
            for run in self.present.runs:
                self._above[run].discard(claim.cell)

    def is_left_over(self, claim: Claim) -> bool:
        """Say whether a pass is under way, and has not come to this claim's cell."""
        return self.present is not None and not self.present.has_made(claim)

    def has_run(self, cell: str) -> bool:
        return cell in self._above

    def reach_run(
        self, cell: str | None, text: str, claims: list[Claim]
    ) -> tuple[Pass | None, list[Claim]]:
        """A cell is to run the model. Return its pass, and the claims that the pass has missed.

        It has missed none if all that it has not come to are known to be further down.
        To go back to an earlier run ends a pass.
        """
        key, present, everything = cell or text, self.present, {each.cell for each in claims}
        recent, self._recent = self._recent, set()
        above = self._above[key] = self._above.get(key, everything) | recent
        if present is not None and key in present.runs and (recent or key != present.runs[-1]):
            present = self.present = None
        if present is None:
            return None, []
        present.runs += [key] * (key not in present.runs)
        if not claims:  # the model may be what an ordinary cell has spawned, however long ago
            return None, []
        missed = present.has_missed(claims)
        # Without ids, nothing is known of what stands where.
        if any(each.cell in above or None in (each.cell, cell) for each in missed):
            return present, missed
        self._above[key] = {each.cell for each in present.in_order(claims)}
        return present, []
