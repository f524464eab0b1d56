"""Why a tasklet or agent waited, in plain sentences."""

from difflib import get_close_matches

import numpy as np

from ..kernel.checks import time_of
from ..trace import kinds as k
from ..trace.text import clock_text
from .arrays import where
from .causes import GAVE_UP, LINKS, chain
from .history import History
from .messages import demands
from .spans import ASLEEP, BLOCKED, ENDED, IDLE, NOT_ARRIVED, PARKED, READY, RUNNING
from .waits import awaited, describe_wait, holder_of
from .wording import aside, counted, listing, location

RULES = {
    "strict": "higher bands go first, and within a band the first to come",
    "aged": "higher bands go first, and a long wait counts as a higher band",
    "quota": "each band is served in turn, for its quota",
    "fifo": "the first to come is served first, whatever its priority",
    "shortest": "the least work left goes first",
    "deadline": "the earliest deadline goes first",
    "shuffle": "higher bands go first, and within a band the order is random",
    "custom": "its own pick decides",
}


class Explanation(str):
    """Text, with a sentence on each line. It shows in a notebook as it prints."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str.__str__(self)


def why(history: History, name: str, at: float | None) -> Explanation:
    found = history.actors[history.names[history.actors] == name]
    if not len(found):
        names = history.names[history.actors[:1000]].tolist()
        close = get_close_matches(str(name), names) or names
        raise ValueError(
            f"nothing called {name!r} took part in this run: try {listing(close) or 'spawning it'}"
        )
    spans, time = history.spans, history.time
    rows = np.arange(*spans.offsets[found[0] : found[0] + 2])
    begin, finish = time[spans.begin[rows]], time[spans.finish[rows]]
    waits = np.isin(spans.state[rows], (READY, BLOCKED, PARKED))
    if history.is_agent[found[0]] and (backlog := _backlog(history, found[0], at)):
        return backlog
    if at is None:
        lasted = np.lexsort([spans.finish[rows] - spans.begin[rows], finish - begin, waits])
        stuck = spans.state[rows[-1]] == BLOCKED and history.trace.status == "blocked"
        return explain(history, int(rows[-1] if stuck else rows[lasted[-1]]))
    at = time_of(at, "at")
    if at > history.trace.now and spans.state[rows[-1]] not in (BLOCKED, ENDED):
        raise ValueError(
            f"this run stops at {clock_text(history.trace.now)}, before {clock_text(at)}"
        )
    if at < begin[0]:
        return Explanation(f"{name} was not made until {clock_text(begin[0])}.")
    row = int(np.searchsorted(begin, at, "right")) - 1
    then = where(waits & (begin <= at) & (finish == at))
    if spans.state[rows[row]] in (RUNNING, ENDED) and len(then):
        row = then[np.argmin(begin[then])]  # the wait that has just come to an end
    return explain(history, int(rows[row]), at)


def _backlog(history: History, agent: int, at: float | None) -> Explanation | None:
    """Explain the longest wait of an agent's messages, if its own handlers had a part in it."""
    posts, time = demands(history), history.time
    rows = where((posts.receiver == agent) & (posts.queued < history.end))
    queued, started = time[posts.queued[rows]], time[posts.started[rows]]
    if at is not None:
        then = (queued <= time_of(at, "at")) & (
            (at < started) | (posts.started[rows] == history.end)
        )
        rows, queued, started = rows[then], queued[then], started[then]
    if not len(rows) or (at is not None and at > history.trace.now):
        return None
    row = rows[np.argmax(started - queued)]
    span = history.spans.at(agent, posts.queued[row])
    spans = np.arange(span, history.spans.at(agent, posts.started[row] - 1) + 1)
    ahead = int((history.spans.state[spans] == RUNNING).sum())
    if not ahead:
        return None
    name, end = history.names[agent], posts.started[row]
    period = f"to {clock_text(time[end])}" if end < history.end else "on"
    lines = [
        f"{history.route_kind[posts.route[row]]} waited for {name} from "
        f"{clock_text(time[posts.queued[row]])} {period}, "
        f"behind {counted(ahead, 'earlier message')}: {name} handles one at a time."
    ]
    if at is not None:
        lines.append(
            f"At {clock_text(at)} it was the longest wait of {counted(len(rows), 'message')}."
        )
    ready = spans[history.spans.state[spans] == READY]
    lasted = time[history.spans.finish[ready]] - time[history.spans.begin[ready]]
    if lasted.any():
        lines += _ready(history, int(ready[np.argmax(lasted)]))
    return Explanation("\n".join(lines))


def explain(history: History, span: int, at: float | None = None) -> Explanation:
    """Explain one row of `history.spans`."""
    spans = history.spans
    state, name = spans.state[span], history.names[spans.actor[span]]
    period, where_ = _period(history, span), aside(location(history, span))
    ended = spans.finish[span] < history.end
    if state == READY:
        lines = [
            *_ready(history, span),
            *chain(history, int(spans.begin[span]), f"{name} became ready"),
        ]
    elif state in (BLOCKED, PARKED):
        what = describe_wait(history, span) if state == BLOCKED else "to be inserted again"
        lines = [f"{name} waited {what} {period}{where_}.", *_holders(history, span, at)]
        lines += (
            chain(history, int(spans.finish[span]), f"{name} woke")
            if ended
            else [f"Nothing has woken {name}."]
        )
        if ended and spans.state[span + 1] == READY and _lasted(history, span + 1):
            lines += _ready(history, span + 1)
    else:
        doing = {
            RUNNING: f"was not waiting: it ran {period}{where_}",
            ASLEEP: f"was asleep {period}{where_}",
            IDLE: f"had no message to handle {period}",
            NOT_ARRIVED: f"had not arrived yet {period}",
            ENDED: f"ended at {clock_text(history.time[spans.begin[span]])}",
        }
        lines = [f"{name} {doing[state]}."]
        if state == RUNNING and _lasted(history, span - 1):
            lines += _ready(history, span - 1)
    return Explanation("\n".join(lines))


def _lasted(history: History, span: int) -> bool:
    return bool(history.time[history.spans.finish[span]] > history.time[history.spans.begin[span]])


def _period(history: History, span: int) -> str:
    begin, finish = history.spans.begin[span], history.spans.finish[span]
    start, stop = clock_text(history.time[begin]), clock_text(history.time[finish])
    if finish == history.end:
        return f"from {start} on"
    return f"at {start}" if start == stop else f"from {start} to {stop}"


def _ready(history: History, span: int) -> list[str]:
    """Say who had the worker instead, and by what rule."""
    spans, turns = history.spans, history.slices
    actor, begin, finish = int(spans.actor[span]), spans.begin[span], spans.finish[span]
    info = history.trace.dispatchers[history.dispatcher[actor]]
    priority = int(history.priority_at(actor, begin))
    having = " with a message" * bool(history.is_agent[actor])
    lines = [
        f"{history.names[actor]} was ready{having} in p{priority} of {info.name} "
        f"{_period(history, span)}."
    ]
    if (gave_up := int(history.events.kind[begin])) in GAVE_UP:
        lines.append(GAVE_UP[gave_up].format(name=history.names[actor]))
    first, stop = np.searchsorted(turns.begin, np.array([begin, finish], np.int32))
    steps = np.arange(max(0, first - 10_000), stop)
    steps = steps[history.dispatcher[turns.actor[steps]] == history.dispatcher[actor]]
    held = history.time[turns.finish[steps]] > history.time[begin]
    steps = steps[(steps >= first) | held]
    if not len(steps):
        return [*lines, "Nobody ran ahead of it."]
    others, firsts, counts = np.unique(turns.actor[steps], return_index=True, return_counts=True)
    order = np.argsort(firsts)
    shown = [
        f"{history.names[others[i]]} (p{turns.priority[steps[firsts[i]]]}"
        f"{f', {counts[i]:,} times' * int(counts[i] > 1)})"
        for i in order[:7]
    ]
    who = listing(shown + [""] * (len(order) - len(shown)))
    picked = steps[-1] >= first
    rule = RULES[
        "aged" if info.rule == "strict" and (turns.grounds[steps] > 0).any() else info.rule
    ]
    lines.append(f"{who} ran instead{f': under {info.policy}, {rule}' * int(picked)}.")
    if steps[0] < first and (turns.priority[steps[0]] < priority or not picked):
        holder = turns.actor[steps[0]]
        reason = (
            "a handler runs to its end"
            if history.is_agent[holder]
            else "its work was not cut short"
        )
        lines.append(f"{history.names[holder]} had the worker already, and {reason}.")
    return lines


def _holders(history: History, span: int, at: float | None) -> list[str]:
    """Follow a wait for a lock to its holder, and on to what kept that one."""
    spans = history.spans
    lines: list[str] = []
    event = int(spans.begin[span])
    if at is not None:
        moment = int(np.searchsorted(history.time[:-1], at, "right")) - 1
        event = max(event, min(moment, int(spans.finish[span]) - 2))
    seen = {int(spans.actor[span])}
    while spans.state[span] == BLOCKED and len(lines) < 2 * LINKS:
        cases = awaited(history, span)
        holder = holder_of(history, cases[0][0], event) if cases and cases[0][1] == k.WAIT else None
        if not holder:
            break
        lock, name = history.resource_names[cases[0][0]], history.names[holder]
        if holder in seen:
            return [*lines, f"{lock} was held by {name}, which closes a cycle."]
        seen.add(holder)
        waiter, span = span, spans.at(holder, event)
        if at is None:
            span = _longest(history, span, int(spans.finish[waiter]))
            event = max(event, int(spans.begin[span]))
        if spans.state[span] == BLOCKED:
            lines.append(f"{lock} was held by {name}, which waited {describe_wait(history, span)}.")
        elif spans.state[span] == READY:
            lines += [f"{lock} was held by {name}, which could not run.", *_ready(history, span)]
        else:
            doing = {
                RUNNING: "was running",
                ASLEEP: "was asleep",
                ENDED: "had ended without releasing it",
            }
            lines.append(
                f"{lock} was held by {name}, which {doing.get(int(spans.state[span]), 'was idle')}."
            )
    return lines


def _longest(history: History, span: int, until: int) -> int:
    """Return the longest of an actor's spans from this one up to an event."""
    spans = history.spans
    rows = np.arange(span, spans.at(int(spans.actor[span]), until - 1) + 1)
    lasted = history.time[np.minimum(spans.finish[rows], until)] - history.time[spans.begin[rows]]
    return int(rows[::-1][np.argmax(lasted[::-1])]) if len(rows) else span
