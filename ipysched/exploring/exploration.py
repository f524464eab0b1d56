"""What a search of schedules found."""

import textwrap
from dataclasses import dataclass, field

from ..analysis.wording import counted
from ..run import Run
from ..showing import showing
from ..trials.shown import Shown
from .races.culprits import Race

MOST_SHOWN = 12  # departures


def _wrapped(lines: list[str]) -> str:
    wrapper = textwrap.TextWrapper(100, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) for text in lines for line in text.splitlines())


@dataclass(repr=False)
class Exploration(Shown):
    """The result of `explore`. Its text says no more than the search has shown."""

    __dir__ = showing(
        "assumed covered departures doubt error exhausted explanation failure gap "
        "inconclusive interrupted passed race runs states"
    )

    runs: int = 0  # schedules tried, not counting the repeats that confirm and shrink
    failure: Run | None = None  # with a `token`
    error: BaseException | None = None  # that the failing run or the check raised
    explanation: str = ""  # of the failure
    departures: list[str] = field(default_factory=list)  # of the failure, from the default order
    race: Race | None = None  # two accesses whose order the failure turns round
    exhausted: bool = False  # every schedule was run to its end, and none fails
    covered: int = -1  # every schedule with at most so many departures was tried
    inconclusive: int = 0  # runs that a limit cut short
    cut_because: str = ""
    doubt: str = ""  # says so if the model's values differ from one run to the next
    assumed: str = ""  # what a search that finds no failure takes for granted
    gap: str = ""  # why some switches between threads could not be tried
    interrupted: bool = False
    states: int = 0  # different ones that the search saw
    incomparable: dict[str, int] = field(default_factory=dict)  # how many more held what
    first_uses: set[str] = field(default_factory=set)  # libraries' files that did something once
    varies_seed: bool = False  # because the model draws random numbers
    is_blind: bool = False  # the program's threads were real ones, which cannot be watched

    @property
    def passed(self) -> bool:
        """True if no schedule failed, and the search saw each run to its end."""
        return self.failure is None and not (self.inconclusive or self.interrupted or self.is_blind)

    def __repr__(self) -> str:
        doubt = [f"But {self.doubt}"] if self.doubt else []
        if self.failure is None:
            return _wrapped([*self._not_found(), self.assumed, *doubt])
        from ..views.interleaving import excerpt

        text, table = _wrapped(self._found() + doubt), excerpt(self.failure.history)
        return "\n".join([text, *table, f"Replay token: {self.failure.token}"])

    def _found(self) -> list[str]:
        lines = [f"Run {self.runs:,} found a schedule that fails.", self.explanation]
        lines += [] if self.race is None else [str(self.race)]
        if self.departures:
            lines.append(
                f"It takes {counted(len(self.departures), 'departure')} from the default order:"
            )
            lines += [f"  {departure}" for departure in self.departures[:MOST_SHOWN]]
            if len(self.departures) > MOST_SHOWN:
                lines.append(f"  and {len(self.departures) - MOST_SHOWN:,} more")
        else:
            lines.append("It is the default order.")
        return lines

    def _not_found(self) -> list[str]:
        if self.exhausted:
            states = f", through {counted(self.states, 'state')}" * (self.states > 1)
            return [
                f"No failure: the search is exhausted after {counted(self.runs, 'run')}{states}."
            ]
        start = "Interrupted: no" if self.interrupted else "No"
        lines = [
            f"{start} failure in {counted(self.runs, 'run')}. That is no proof that none exists."
        ]
        if self.inconclusive:
            lines.append(
                f"Inconclusive: {counted(self.inconclusive, 'run')} did not end, because "
                f"{self.cut_because}. Give `until`, or more `steps`."
            )
        elif self.is_blind:
            lines.append("The program's threads were real ones, so their races were not searched.")
        elif self.gap:
            lines.append(f"Not every switch could be tried: {self.gap}.")
        elif self.varies_seed:
            lines.append("The model draws random numbers, so the runs had different seeds.")
        elif self.covered > 0:
            lines.append(
                f"They include every schedule with up to {counted(self.covered, 'departure')} "
                "from the default order."
            )
        if self.incomparable:
            why = max(self.incomparable, key=self.incomparable.__getitem__)
            count = counted(sum(self.incomparable.values()), "state")
            lines.append(f"{count} could not be compared with others, most because of {why}.")
        return lines

    def _view(self) -> Run | None:
        """Return the failing run, whose dashboard marks the departures."""
        return self.failure
