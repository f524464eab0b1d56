"""The finding of starvation: for a worker, or for a lock."""

from collections.abc import Iterator

import numpy as np

from ..trace import kinds as k
from ..trace.text import clock_text
from .arrays import Array, among, groups, pick, where
from .finding import MOST, Finding, found
from .history import History
from .messages import demands
from .queues import ONE_QUEUE, rule_of, stays
from .spans import RUNNING
from .waits import waits
from .wording import aside, counted, listing, location

SHARE = 0.25  # of the run
OVERTAKEN_WAITING, OVERTAKEN_SERVED = 10, 20
HOGGED = 100  # calls of work in one slice


class _Line:
    """Entries that compete for one thing, a dispatcher or a lock, within columns of many such."""

    def __init__(self, history: History, priority: Array, enter: Array, leave: Array) -> None:
        self.history, self.priority, self.enter, self.leave = history, priority, enter, leave
        time = history.time
        timeless = time[-1] == time[0]
        self.measure = np.arange(len(time), dtype=np.int32) if timeless else time
        self.least = SHARE * (self.measure[-1] - self.measure[0])
        lasted = self.measure[leave] - self.measure[enter]
        self.long = where((lasted >= self.least) & ((leave == history.end) | (not timeless)))

    def driest(self, rows: Array, peers: Array) -> int | None:
        """Return the entry that went longest with none of its peers served, if that was long."""
        turns = np.sort(self.leave[peers])
        last = pick(turns, np.searchsorted(turns, self.leave[rows]) - 1, 0)
        drought = self.measure[self.leave[rows]] - self.measure[np.maximum(self.enter[rows], last)]
        best = np.lexsort([self.enter[rows], -drought])[0]
        return int(rows[best]) if drought[best] >= self.least else None

    def overtaking(self, row: int, served: Array) -> str | None:
        """Say how often an entry was passed, if enough of those came later than it did."""
        enter, leave = self.enter[row], self.leave[row]
        meanwhile = served & (self.leave > enter) & (self.leave < leave)
        later = meanwhile & (self.measure[self.enter] > self.measure[enter])
        if later.sum() < (OVERTAKEN_WAITING if leave == self.history.end else OVERTAKEN_SERVED):
            return None
        passed = meanwhile & ((self.enter > enter) | (self.priority > self.priority[row]))
        by = listing([f"p{priority}" for priority in np.unique(self.priority[later])[::-1]], 8)
        return f"overtaken {counted(int(passed.sum()), 'time')} by {by}"

    def report(self, row: int, actor: int, who: str, doing: str, cause: str) -> Finding:
        history, enter, leave = self.history, int(self.enter[row]), self.leave[row]
        span = history.spans.at(actor, enter)
        period = f"has been {doing} since {clock_text(history.time[enter])}"
        if leave < history.end:
            period = f"was {period[9:]} and until {clock_text(history.time[leave])}"
        text = f"{who} (p{self.priority[row]}) {period}, {cause}{aside(location(history, span))}."
        return found(history, "starvation", text, [actor], enter, span)


def starvation(history: History) -> Iterator[Finding]:
    """A priority went unserved for much of the run, while work that came later was served."""
    yield from _for_a_worker(history)
    yield from _for_a_lock(history)


def _for_a_worker(history: History) -> Iterator[Finding]:
    stay, spans = stays(history), history.spans
    line = _Line(history, stay.priority, stay.enter, stay.leave)
    if not len(line.long):
        return
    dispatcher = history.dispatcher[stay.actor]
    served = among(history.events.kind_at(stay.leave), k.RUN, k.HANDLE)
    for rows in groups(dispatcher[line.long] * 8 + stay.priority[line.long])[:MOST]:
        rows = line.long[rows]
        here = served & (dispatcher == dispatcher[rows[0]])
        banded = rule_of(history, stay.actor[rows[0]]) not in ONE_QUEUE
        row = line.driest(rows, here & (stay.priority == stay.priority[rows[0]]) & banded)
        if row is None:
            continue
        actor, who = int(stay.actor[row]), history.names[stay.actor[row]]
        if spans.state[spans.at(actor, (stay.enter[row] + stay.leave[row]) // 2)] == RUNNING:
            continue  # an agent, whose own handler is what the message waits for
        if stay.demand[row] >= 0:
            who = f"{history.route_kind[demands(history).route[stay.demand[row]]]} for {who}"
        cause = line.overtaking(row, here)
        if cause is None and stay.leave[row] == history.end:
            cause = _hog(history, dispatcher[row], stay.enter[row])
        if cause is not None:
            yield line.report(row, actor, who, "ready", cause)


def _hog(history: History, dispatcher: int, since: int) -> str | None:
    """Name one that has worked on and on since an event, in a slice that has not ended."""
    turns, events = history.slices, history.events
    works = events.of(k.WORK)
    going = where((turns.finish == history.end) & (history.dispatcher[turns.actor] == dispatcher))
    for step in going[:MOST]:
        actor = turns.actor[step]
        count = int((events.actor[works[works > max(since, turns.begin[step])]] == actor).sum())
        if count >= HOGGED:
            return f"while {history.names[actor]} has worked {count:,} times without giving way"
    return None


def _for_a_lock(history: History) -> Iterator[Finding]:
    wait = waits(history)
    locks = where(wait.side == k.WAIT)
    actor, resource, enter = wait.actor[locks], wait.resource[locks], wait.enter[locks]
    line = _Line(history, history.priority_at(actor, enter), enter, wait.leave[locks])
    if not len(line.long):
        return
    served = np.isin(line.leave, history.events.answering(k.RELEASE))
    for rows in groups(resource[line.long] * 8 + line.priority[line.long])[:MOST]:
        rows = line.long[rows]
        here = served & (resource == resource[rows[0]])
        row = line.driest(rows, here & (line.priority == line.priority[rows[0]]))
        if row is not None and (cause := line.overtaking(row, here)):
            doing = f"waiting for {history.resource_names[resource[row]]}"
            yield line.report(row, int(actor[row]), history.names[actor[row]], doing, cause)
