"""Where in the user's code a run's tasklets were when it stopped."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...trace.places import describe_place, source_line
from .history import History
from .spans import ENDED, STATES

RECENT = 200  # steps


def whereabouts(history: History, actors: Iterable[int]) -> Iterator[str]:
    """Yield the state, the place and the code of each of these that has not ended."""
    for actor in actors:
        span = int(history.last_span[actor])
        if span >= 0 and (state := history.spans.state[span]) != ENDED:
            place = history.place_of(span)
            where = f" in {describe_place(place)}: {source_line(place)}" if place else ""
            yield f"{history.names[actor]} is {STATES[state]}{where}"


def busiest_lately(history: History) -> list[int]:
    """Return who keeps a run going: the last to run, and any with a fifth of the recent steps."""
    recent: list[int] = history.slices.actor[-RECENT:].tolist()
    busy = [actor for actor, steps in Counter(recent).most_common() if steps >= RECENT / 5]
    return [*dict.fromkeys(busy + recent[-1:])]
