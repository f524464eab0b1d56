"""One sentence for each step: why this one runs.

The sentences are kept as templates and columns, so that a page with no kernel can show a million.
"""

import re
from dataclasses import dataclass
from itertools import count

import numpy as np

from ...trace import kinds as k
from ...trace.text import clock_text
from ..facts.arrays import Array, Changes, among, pick, sum_within, where
from ..facts.history import History, derived
from ..facts.interleaving import departures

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
    k.NOTIFY: "{other} notified {via}; ",
    k.ARRIVE: "{other} was the last to come to {via}; ",
    k.BREAK: "{other} broke {via}; ",
    k.DESERT: "{via} broke; ",
    k.ADVANCE: "{name} has moved up in the queue for {via}; ",
    k.PUT: "{other} put into {via}; ",
    k.GET: "{other} got from {via}; ",
    k.INTERRUPT: "{other} interrupted {name}; ",
    k.KILL: "{other} killed {name}; ",
    k.POST: "{kind} has come for {name}; ",
    k.WAKE: "{other} woke {name}; ",
}
_PREFERRED = {
    k.SEND: "{other} sent on {via}; {via} prefers receivers, so {name} runs "
    "and {other} goes to the back of {band}.",
    k.RECEIVE: "{other} received from {via}; {via} prefers senders, so {name} runs "
    "and {other} goes to the back of {band}.",
}
_OPENINGS = ["", *_LEFT.values(), *_WOKE.values()]
_DEPARTS = "the search departs from the default order here"


@dataclass(frozen=True)
class Reasons:
    """A row for each step: an index into `templates`, and what fills some of its slots."""

    templates: list[str]
    template: Array
    other: Array  # an actor; 0 reads as OUTSIDE
    via: Array  # a resource, or -1
    numbers: list[Array]  # the policy's own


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
    has_via = among(kind[source], *k.having(argument="resource"))

    texts, ground = _grounds(history)
    key = (opened.astype(np.int32) * len(texts) + ground) * 2 + handles + 2
    preferred = where(handed & (ready == left - 1) & (kind[ready] == k.FRONT))
    key[preferred] = kind[source[preferred]] == k.RECEIVE

    def template(key: int) -> str:
        if key < 2:
            return [*_PREFERRED.values()][key]
        opening, text = divmod(key // 2 - 1, len(texts))
        verb = "handles {kind}" if key % 2 else "runs"
        return f"{_OPENINGS[opening]}{{name}} {verb}, because {texts[text]}."

    used = np.bincount(key, minlength=1) > 0
    return Reasons(
        templates=[*map(template, where(used).tolist())],
        template=(np.cumsum(used, dtype=np.int32) - 1)[key],
        other=other,
        via=np.where(has_via, arg[source], -1),
        numbers=_numbers(history),
    )


@derived
def _grounds(history: History) -> tuple[list[str], Array]:
    """Return the policies' reasons, with a named slot for each number, and which each step has."""
    trace, turns = history.trace, history.slices
    texts = [*trace.texts, *(each.grounds for each in trace.dispatchers), _DEPARTS]
    usual = len(trace.texts) + history.dispatcher[turns.actor]
    ground = np.where(turns.grounds >= 0, turns.grounds, usual)
    ground[np.isin(turns.begin, departures(history)[0])] = len(texts) - 1
    return [*map(_name_slots, texts)], ground


def _name_slots(text: str) -> str:
    numbers = count()
    return re.sub(r"\{\}", lambda match: f"{{n{next(numbers)}}}", text)


@derived
def _numbers(history: History) -> list[Array]:
    marks, turns = history.events.marks[k.NUMBER], history.slices
    step = np.searchsorted(turns.begin, marks.event)
    nth = sum_within(step, np.ones(len(step), np.int32)) - 1
    columns = np.full((nth.max(initial=-1) + 1, len(turns) + 1), np.nan)
    columns[nth, step] = marks.value
    return [*columns[:, :-1]]


def _filled(history: History, step: int, template: str, **slots: str) -> str:
    slots["band"] = f"p{history.slices.priority[step]}"
    slots |= {f"n{n}": clock_text(column[step]) for n, column in enumerate(_numbers(history))}
    return re.sub(r"\{(\w+)\}", lambda match: slots.get(match[1], match[0]), template)


def grounds(history: History, step: int) -> str:
    """Return the reason for a pick, as the policy gave it, to follow "because"."""
    texts, ground = _grounds(history)
    return _filled(history, step, texts[ground[step]])


def sentence(history: History, step: int) -> str:
    reason, turns = reasons(history), history.slices
    via, route = reason.via[step], turns.route[step]
    return _filled(
        history,
        step,
        reason.templates[reason.template[step]],
        name=history.names[turns.actor[step]],
        time=clock_text(history.time[turns.begin[step]]),
        other=history.names[reason.other[step]] or OUTSIDE,
        via=history.resource_names[via] if via >= 0 else "",
        kind=history.route_kind[route] if route >= 0 else "",
    )
