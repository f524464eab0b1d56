"""A definition as the work of one cell."""

from collections.abc import Iterable
from dataclasses import dataclass

from .definitions import Definition


@dataclass(eq=False)
class Claim:
    """A definition, the cell that made it, and when. Some front ends give a cell no id."""

    definition: Definition
    cell: str | None
    serial: int

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def origin(self) -> str:
        """What stays the same when its cell is edited and run again."""
        return self.cell or self.name


def in_force(claims: Iterable[Claim]) -> dict[str, Claim]:
    """Return the latest claim to each name, in the place of the first."""
    latest: dict[str, Claim] = {}
    for claim in claims:
        if claim.serial >= latest.setdefault(claim.name, claim).serial:
            latest[claim.name] = claim
    return latest
