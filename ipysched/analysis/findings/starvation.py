"""The finding of starvation: for a worker, or for a lock."""

from collections.abc import Iterator

import numpy as np

from ...trace import kinds as k
from ..facts.arrays import Array, among, groups, pick, where
from ..facts.history import History
from ..facts.lookups import location, period
from ..facts.messages import kind_of
from ..facts.queues import stays
from ..facts.spans import RUNNING
from ..facts.waits import holds, waits
from .finding import MOST, SHARE, Finding, found, long_wait
from .symptoms import Hogged, Starved

OVERTAKEN_WAITING, OVERTAKEN_SERVED = 10, 20
HOGGED = 100  # calls of work in one slice


class _Line:
    """Entries that compete for one thing, a dispatcher or a lock, within columns of many such."""

    def __init__(self, history: History, actor: Array, enter: Array, leave: Array) -> None:
        self.history, self.actor, self.enter, self.leave = history, actor, enter, leave
        self.priority = history.priority_at(actor, enter)
        timeless = not long_wait(history)
        self.measure = np.arange(history.end + 1, dtype=np.int32) if timeless else history.time
        self.least = long_wait(history) or SHARE * history.end
        lasted = self.measure[leave] - self.measure[enter]
        self.long = where((lasted >= self.least) & ((leave == history.end) | (not timeless)))

    def starved(self, owner: Array, served: Array) -> Iterator[int]:
        """For each owner and priority, give an entry that saw none of its peers served for long."""
        key = owner * 8 + self.priority
        for group in groups(key[self.long])[:MOST]:
            rows = self.long[group]
            turns = np.sort(self.leave[served & (key == key[rows[0]])])
            last = pick(turns, np.searchsorted(turns, self.leave[rows]) - 1, 0)
            since = np.maximum(self.enter[rows], last)
            drought = self.measure[self.leave[rows]] - self.measure[since]
            best = np.lexsort([self.enter[rows], -drought])[0]
            if drought[best] >= self.least:
                yield int(rows[best])

    def overtaken(self, row: int, served: Array, **about: str | None) -> Finding | None:
        """Report an entry, if enough of those served meanwhile came later than it did."""
        history, enter, leave = self.history, int(self.enter[row]), self.leave[row]
        passed = served & (self.enter > enter) & (self.leave < leave)
        later = passed & (self.measure[self.enter] > self.measure[enter])
        if later.sum() < (OVERTAKEN_WAITING if leave == history.end else OVERTAKEN_SERVED):
            return None
        claim = Starved(
            name=history.names[self.actor[row]],
            message=about.get("message"),
            priority=int(self.priority[row]),
            resource=about.get("resource"),
            period=period(history, enter, leave),
            overtaken=int(passed.sum()),
            by=tuple(np.unique(self.priority[passed])[::-1].tolist()),
            gate=about.get("gate"),
            place=location(history, history.spans.at(self.actor[row], enter)),
            is_real=bool(history.is_real[self.actor[row]]),
        )
        return found(history, "starvation", claim, [self.actor[row]], enter)


def starved_of_a_worker(history: History) -> Iterator[Finding]:
    """A priority went unserved for much of the run, while work that came later was served."""
    stay, spans = stays(history), history.spans
    line = _Line(history, stay.actor, stay.enter, stay.leave)
    if not len(line.long):
        return
    dispatcher = history.dispatcher[stay.actor]
    served = among(history.events.kind_at(stay.leave), k.RUN, k.HANDLE)
    for row in line.starved(dispatcher, served & history.on_dispatcher("banded")[stay.actor]):
        actor, demand = int(stay.actor[row]), stay.demand[row]
        if spans.state[spans.at(actor, (stay.enter[row] + stay.leave[row]) // 2)] == RUNNING:
            continue  # an agent, whose own handler is what the message waits for
        rivals = served & (dispatcher == dispatcher[row])
        if finding := line.overtaken(row, rivals, message=kind_of(history, demand)):
            yield finding
        elif stay.leave[row] == history.end:
            yield from _hogged(history, actor, int(stay.enter[row]))


def _hogged(history: History, actor: int, since: int) -> Iterator[Finding]:
    """Name one that has worked on and on since an event, in a slice that has not ended."""
    turns, events, names = history.slices, history.events, history.names
    works = events.of(k.WORK)
    going = history.dispatcher[turns.actor] == history.dispatcher[actor]
    for step in where(going & (turns.finish == history.end))[:MOST]:
        hog = turns.actor[step]
        calls = int((events.actor[works[works > max(since, turns.begin[step])]] == hog).sum())
        if calls >= HOGGED:
            place = location(history, history.last_span[actor])
            claim = Hogged(names[actor], float(history.time[since]), names[hog], calls, place)
            yield found(history, "starvation", claim, [actor, hog], since)
            return


def starved_of_a_lock(history: History) -> Iterator[Finding]:
    """A tasklet waited for much of the run, while later ones got in, with or without a wait."""
    events, wait, labels = history.events, waits(history), history.resource_names
    rows, walked_in = where(wait.side == k.WAIT), events.of(k.ACQUIRE)
    resource = np.concatenate([wait.resource[rows], events.arg[walked_in]])
    line = _Line(
        history,
        np.concatenate([wait.actor[rows], events.actor[walked_in]]),
        np.concatenate([wait.enter[rows], walked_in]),
        np.concatenate([wait.leave[rows], walked_in]),
    )
    if not len(line.long):
        return
    let_in = np.isin(line.leave, events.grants)
    served = let_in | (line.leave == line.enter)
    for row in line.starved(resource, let_in):
        lock = resource[row]
        for gate in [lock, *_gates(history, line, row, served & (resource == lock), lock)]:
            through = None if gate == lock else labels[gate]
            passing = served & (resource == gate)
            if finding := line.overtaken(row, passing, resource=labels[lock], gate=through):
                yield finding
                break


def _gates(history: History, line: _Line, row: int, entries: Array, lock: int) -> Array:
    """Return the locks inside which the last to get in took a semaphore.

    That is how a group shares one: the first reader takes it for all, and the rest pass the gate.
    """
    before, held = where(entries & (line.leave < line.leave[row])), holds(history)
    if history.trace.resources[lock].owned or not len(before):
        return before[:0]
    last = before[np.argmax(line.leave[before])]
    inside = (held.enter < line.leave[last]) & (held.leave > line.leave[last])
    return np.unique(held.resource[inside & (held.actor == line.actor[last])])[:MOST]
