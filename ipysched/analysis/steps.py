"""One sentence for each step: why this one runs.

The sentences are kept as templates and columns, so that a page with no kernel can show a million.
"""

from dataclasses import dataclass

import numpy as np

from ..trace import kinds as k
from ..trace.text import clock_text
from .arrays import Array, Changes, among, pick, where
from .history import History, derived

# The slots are those of `sentence`.
_LEFT = {
    k.YIELD: "{other} yielded; ",
    k.HAND_OVER: "{other} used {via} and went to the back; ",
    k.DISPLACED: "{other} gave way and keeps the front of its queue; ",
    k.QUANTUM: "{other} used up its quantum and went to the back; ",
    k.PREEMPT: "{other} was preempted; ",
    k.SLEEP: "{other} went to sleep; ",
    k.WAIT_SEND: "{other} waits to send on {via}; ",
    k.WAIT_RECEIVE: "{other} waits to receive from {via}; ",
    k.WAIT: "{other} waits for {via}; ",
    k.JOIN: "{other} waits for a tasklet to end; ",
    k.SELECT: "{other} waits in select; ",
    k.PARK: "{other} left the queue; ",
    k.END: "{other} finished; ",
    k.KILLED: "{other} was killed; ",
    k.FAILED: "{other} failed; ",
    k.DONE: "{other} finished a handler; ",
    k.UNHANDLED: "{other} had no handler for its message; ",
}
_WOKE = {
    k.TIME: "{name}'s timer fired at {time}; ",
    k.SPAWN: "{name} has arrived; ",
    k.TIMEOUT: "{name}'s wait timed out; ",
    k.SEND: "{other} sent on {via}; ",
    k.RECEIVE: "{other} received from {via}; ",
    k.RELEASE: "{other} released {via}; ",
    k.KILL: "{other} killed {name}; ",
    k.POST: "{kind} has come for {name}; ",
    k.WAKE: "{other} woke {name}; ",
}
_RULES = {
    "strict": "{name} {runs}, because it is first in {band}, the highest band that is not empty.",
    "aged": "{name} {runs}, because waiting has raised it {number} above {band}.",
    "quota": "{name} {runs}, because it is the turn of {band}, "
    "with {number} of its quota left after this.",
    "fifo": "{name} {runs}, because it is first in the queue.",
    "shortest": "{name} {runs}, because it has the least work left.",
    "deadline": "{name} {runs}, because its deadline is the earliest.",
    "shuffle": "{name} {runs}, drawn at random from {band}, the highest band that is not empty.",
    "custom": "{name} {runs}, because the policy picked it from {band}.",
    "departs": "{name} {runs}: the search departs from the default order here.",
}
_PREFERRED = {
    k.SEND: "{other} sent on {via}; {via} prefers receivers, so {name} runs "
    "and {other} goes to the back of {band}.",
    k.RECEIVE: "{other} received from {via}; {via} prefers senders, so {name} runs "
    "and {other} goes to the back of {band}.",
}
_OPENINGS = ["", *_LEFT.values(), *_WOKE.values()]
TEMPLATES = [
    *(
        opening + rule.replace("{runs}", verb)
        for opening in _OPENINGS
        for rule in _RULES.values()
        for verb in ("runs", "handles {kind}")
    ),
    *_PREFERRED.values(),
]


@dataclass(frozen=True)
class Reasons:
    """A row for each step: an index into TEMPLATES, and what fills some of its slots."""

    template: Array
    other: Array  # an actor; 0 reads as OUTSIDE
    via: Array  # a resource, or -1


OUTSIDE = "Code outside the tasklets"


@derived
def reasons(history: History) -> Reasons:
    events, spans, turns = history.events, history.spans, history.slices
    kind, arg = events.kind, events.arg
    handles = turns.route >= 0
    dispatcher = history.dispatcher[turns.actor]
    ready = spans.begin[turns.span - 1]

    # The last slice to end on this dispatcher explains it, if this one was waiting for that.
    ends = np.sort(turns.finish[turns.finish < history.end])
    enders = history.subjects(ends)
    before = Changes(history.dispatcher[enders], ends).latest(dispatcher, turns.begin)
    left = pick(ends, before, 0)
    waited = (before >= 0) & (left >= ready) & (history.time[left] == history.time[turns.begin])
    waited |= (before >= 0) & (left >= ready) & history.trace.wall
    opening = np.zeros(k.MASK + 1, np.int16)
    opening[[*_LEFT]] = 1 + np.arange(len(_LEFT))
    opened = np.where(waited, opening[kind[left]], 0)
    other = np.where(waited, pick(enders, before, 0), events.actor[ready])

    cause = np.where(events.direct[ready], kind[ready - 1], k.TIME)
    cause = np.where(among(cause, *_WOKE), cause, k.WAKE)
    cause[(cause == k.WAKE) & (events.actor[ready] == 0)] = k.TIME
    cause[kind[ready] == k.POST] = k.POST
    woke = (
        ~waited
        & among(kind[ready], k.WAKE, k.FRONT, k.POST)
        & (history.time[ready] == history.time[turns.begin])
    )
    opening[[*_WOKE]] = 1 + len(_LEFT) + np.arange(len(_WOKE))
    opened[woke] = opening[cause[woke]]
    handed = waited & (kind[left] == k.HAND_OVER)
    source = np.where(handed, left - 2, np.where(waited, left, ready - 1)).clip(0)
    has_via = among(kind[source], k.WAIT_SEND, k.WAIT_RECEIVE, k.WAIT, k.SEND, k.RECEIVE, k.RELEASE)

    rules = [each.rule for each in history.trace.dispatchers]
    rule = np.array([[*_RULES].index(name) for name in rules], np.int16)[dispatcher]
    rule[(rule == 0) & (turns.grounds > 0)] = [*_RULES].index("aged")
    rule[turns.departs] = [*_RULES].index("departs")
    template = ((opened * len(_RULES) + rule) * 2 + handles).astype(np.int16)
    preferred = where(handed & (ready == left - 1) & (kind[ready] == k.FRONT))
    template[preferred] = len(TEMPLATES) - 2 + (kind[source[preferred]] == k.RECEIVE)
    return Reasons(template, other, np.where(has_via, arg[source], -1))


def sentence(history: History, step: int) -> str:
    reason, turns = reasons(history), history.slices
    via, route = reason.via[step], turns.route[step]
    return TEMPLATES[int(reason.template[step])].format(
        name=history.names[turns.actor[step]],
        band=f"p{turns.priority[step]}",
        number=turns.grounds[step],
        time=clock_text(history.time[turns.begin[step]]),
        other=history.names[reason.other[step]] or OUTSIDE,
        via=history.resource_names[via] if via >= 0 else "",
        kind=history.route_kind[route] if route >= 0 else "",
    )
