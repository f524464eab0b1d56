"""What a run says where the kernel cannot know that its model is the one on the page.

No front end reports an undo, a split or a merge, and some report no deletion.
"""

from collections.abc import Iterator

from .claims import Claim, in_force
from .passes import Pass

MOST_NAMED = 6


class Doubts:
    """Gathers what has happened since the last run."""

    def __init__(self) -> None:
        self.last_used: dict[str, Claim] = {}  # by that run
        self.deleted: list[Claim] = []  # an undo may have brought their cells back
        self.undefined: list[Claim] = []  # their code may have been split off into another cell
        self.unconfirmed: list[Claim] = []  # older than the page, which knows of no deletion before
        self.failed: list[Claim] = []  # their cells have run again, and ended in an error

    def forget_before(self, present: Pass) -> None:
        """A pass has come to every cell so far, so what went before it is of no account."""
        self.deleted = [*filter(present.has_made, self.deleted)]
        self.undefined = [*filter(present.has_made, self.undefined)]

    def about(self, used: dict[str, Claim], skipped: list[Claim], is_again: bool) -> list[str]:
        """Return what to say of a run, which `is_again` if its cell has had one before.

        `skipped` are the claims that a pass from the top has not come to, and the run still has.
        """
        self.failed = [claim for claim in used.values() if claim in self.failed]
        texts = [
            *_out_of_date(self.failed),
            *_left_out(self.deleted, used, "its cell was deleted or cut"),
            *_left_out(self.undefined, used, "its cell no longer defines it"),
            *_still_there(skipped, used, "the first cell ran again"),
            *_still_there([] if skipped else self.unconfirmed, used, "this page was loaded"),
            *_twins(used, self.last_used if is_again else {}),
        ]
        self.last_used, self.deleted, self.undefined, self.unconfirmed = used, [], [], []
        return texts


def _listed(claims: list[Claim]) -> str:
    more = f" and {len(claims) - MOST_NAMED} more" if len(claims) > MOST_NAMED else ""
    return ", ".join(f"`{claim.definition}`" for claim in claims[:MOST_NAMED]) + more


def _left_out(gone: list[Claim], used: dict[str, Claim], why: str) -> Iterator[str]:
    if claims := [claim for name, claim in in_force(gone).items() if name not in used]:
        yield f"This run is without {_listed(claims)}: {why}. If it is on the page, run its cell."


def _out_of_date(claims: list[Claim]) -> Iterator[str]:
    if claims:
        yield f"This run has the old {_listed(claims)}, because its cell has failed since."


def _still_there(old: list[Claim], used: dict[str, Claim], event: str) -> Iterator[str]:
    if claims := [each for each in old if each.cell is not None and used.get(each.name) is each]:
        yield (
            f"This run still has {_listed(claims)}, from before {event}. "
            "To drop one that is no longer on the page: %scheduler forget NAME"
        )


def _code(claim: Claim) -> set[str]:
    body = claim.definition.body
    lines = map(str.strip, body.source.strip().splitlines()[1:] if body else ())
    return {line for line in lines if line and not line.startswith("#")}


def _is_alike(new: Claim, old: Claim) -> bool:
    """Say whether two cells of one kind share at least half the lines of the shorter."""
    if new.definition.kind != old.definition.kind or new.cell in (None, old.cell):
        return False
    ours, theirs = _code(new), _code(old)
    return 2 * len(ours & theirs) >= min(len(ours), len(theirs)) > 0


def _twins(used: dict[str, Claim], before: dict[str, Claim]) -> Iterator[str]:
    """A cell that is split or merged gets a new id, and so looks just like a copy."""
    kept = [claim for name, claim in used.items() if name in before]
    for new in (claim for name, claim in used.items() if name not in before):
        if alike := [old for old in kept if old.serial < new.serial and _is_alike(new, old)]:
            yield (
                f"This run has the new `{new.definition}`, and still {_listed(alike)}, with code "
                f"like it. If that is no longer on the page: %scheduler forget {alike[0].name}"
            )
