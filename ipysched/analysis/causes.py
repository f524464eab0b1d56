"""What woke a tasklet or agent, and what had woken that one."""

import numpy as np

from ..trace import kinds as k
from ..trace.text import clock_text
from .arrays import where
from .history import History
from .messages import demands
from .spans import ASLEEP, NOT_ARRIVED, READY, RUNNING

LINKS = 4  # how far back a chain of causes is followed
_WAKERS = {
    k.SEND: "{actor} sent on {via}",
    k.RECEIVE: "{actor} received from {via}",
    k.RELEASE: "{actor} released {via}",
    k.CLOSE: "{actor} closed {via}",
    k.SET: "{actor} set {via}",
    k.KILL: "{actor} killed it",
    k.THROW: "{actor} raised an exception in it",
    k.TIMEOUT: "its timeout ran out",
    k.SPAWN: "{actor} spawned it",
    **dict.fromkeys((k.END, k.KILLED, k.FAILED), "{actor} ended"),
}
GAVE_UP = {
    k.YIELD: "{name} had yielded.",
    k.HAND_OVER: "{name} had gone to the back, because its channel lets others go first.",
    k.DISPLACED: "{name} had given way at a scheduling point.",
    k.QUANTUM: "{name} had used up its quantum.",
    k.PREEMPT: "{name} had been preempted.",
}


def chain(history: History, event: int, opening: str) -> list[str]:
    """Say what caused a wake, what had woken the one that caused it, and so on."""
    events, spans = history.events, history.spans
    lines: list[str] = []
    for _ in range(LINKS):
        cause = _cause(history, event)
        if cause is None or (lines and cause in ("it was spawned", "it arrived")):
            break
        lines.append(f"{opening} at {clock_text(history.time[event])}, when {cause}.")
        actor = int(events.actor[event])
        if not actor or (
            events.kind[event] == k.POST and events.kind[event - 1] in (k.FIRE, k.ARM)
        ):
            break
        span = spans.at(actor, event - 1)
        if history.is_agent[actor]:
            span -= spans.state[span] != RUNNING
            posts = demands(history)
            row = where(posts.started == spans.begin[span])
            if not len(row):
                break
            event, opening = int(posts.sent[row[0]]), f"{history.names[actor]} got that turn"
        else:
            rows = np.arange(max(spans.offsets[actor], span - 1000), span + 1)
            woken = rows[
                (spans.state[rows] == READY) & ~np.isin(events.kind[spans.begin[rows]], [*GAVE_UP])
            ]
            if not len(woken):
                break
            event, opening = int(spans.begin[woken[-1]]), f"{history.names[actor]} had become ready"
    return lines


def _cause(history: History, event: int) -> str | None:
    events = history.events
    actor = history.names[events.actor[event]] or "code outside the tasklets"
    if events.kind[event] == k.POST:
        route = events.arg[event]
        delayed = "a timer of " * int(events.kind[event - 1] in (k.FIRE, k.ARM))
        return f"{delayed}{actor} sent it {history.route_kind[route]}"
    if events.kind[event] not in (k.WAKE, k.FRONT):
        return None
    source = event
    # Others may have been woken with it, and a lock's holder may have lost an inherited priority.
    requeued = history.spans.state[history.spans.at(int(events.arg[event]), event - 1)] == READY
    passed = (k.WAKE,) if requeued else (k.WAKE, k.PRIORITY)
    while events.direct[source] and events.kind[source - 1] in passed:
        source -= 1
        if event - source > 1000:
            return f"{actor} woke it"
    kind, arg = int(events.kind[source - 1]), events.arg[source - 1]
    if kind == k.DEADLINE and events.kind[source - 2] == k.SPAWN:
        kind = k.SPAWN
    if not events.direct[source] or (kind == k.TIMEOUT and arg != events.arg[event]):
        before = history.spans.state[history.spans.at(int(events.arg[event]), event - 1)]
        return {ASLEEP: "its sleep ended", NOT_ARRIVED: "it arrived"}.get(
            int(before), f"{actor} woke it"
        )
    if kind == k.PRIORITY:
        return "its priority changed"
    if kind == k.SPAWN and not events.actor[event]:
        return "it was spawned"
    via = history.resource_names[arg] if k.SEND <= kind <= k.CLEAR else ""
    return _WAKERS.get(kind, "{actor} woke it").format(actor=actor, via=via)
