"""What woke a tasklet or agent, and what had woken that one."""

from collections.abc import Iterator

import numpy as np

from ...trace import kinds as k
from ..facts.arrays import Array, among, where
from ..facts.claims import LoopHeld, Woke
from ..facts.delays import call_of
from ..facts.history import History, derived
from ..facts.lookups import joined
from ..facts.messages import demands
from ..facts.spans import ASLEEP, BLOCKED, NOT_ARRIVED, PARKED, RUNNING
from ..facts.stalls import hold_up
from ..facts.waits import awaited

LINKS = 4  # how far a chain of causes, or of holders, is followed
_RESTING = (BLOCKED, ASLEEP, PARKED, NOT_ARRIVED)


@derived
def _deeds(history: History) -> Array:
    """Return the events that are not the mere effects of an earlier one."""
    return where(~among(history.events.kind, k.WAKE, k.FRONT, k.PRIORITY, k.DEADLINE))


@derived
def _rests(history: History) -> Array:
    return where(among(history.spans.state, *_RESTING))


@derived
def _demand_of_step(history: History) -> Array:
    posts = demands(history)
    rows = where(history.events.kind_at(posts.started) == k.HANDLE)
    demand = np.full(len(history.slices), -1, np.int32)
    demand[history.step_of(posts.started[rows])] = rows
    return demand


def chain(history: History, event: int) -> Iterator[Woke | LoopHeld]:
    """Say what caused the wake or the post at an event, what had woken its doer, and so on."""
    spans = history.spans
    for link in range(LINKS):
        woke, deed = _woke(history, event, bool(link))
        if link and woke.cause in ("spawn", "arrival", "other") and not woke.by:
            return
        yield from _with_delay(history, woke, event, deed)
        actor = int(history.events.actor[event])
        span = spans.at(actor, deed - 1) if actor else -1
        if span < 0 or spans.state[span] != RUNNING or woke.cause == "timer":
            return
        if woke.by not in (None, history.names[actor]):  # it ended by another's hand
            return
        if history.is_agent[actor]:
            demand = _demand_of_step(history)[history.step_of(spans.begin[span])]
            event = int(demands(history).sent[demand])
        else:
            rests = _rests(history)
            event = int(spans.finish[rests[np.searchsorted(rests, np.int32(span)) - 1]])


def _with_delay(history: History, woke: Woke, event: int, deed: int) -> list[Woke | LoopHeld]:
    """Add the stall of a task's loop, if the news that woke it may have waited for that to end."""
    spans, events = history.spans, history.events
    actor, doer = int(history.subjects(np.array([event]))[0]), int(events.actor[event])
    loop, rest = history.dispatcher[actor], spans.at(actor, event - 1)
    if not history.dispatcher_of(actor).loop or spans.state[rest] not in (BLOCKED, ASLEEP):
        return [woke]
    step = spans.at(doer, event) if doer and history.dispatcher[doer] == loop else -1
    in_step = step >= 0 and spans.state[step] == RUNNING
    prompt = (
        woke.cause == "sleep"  # which is dated as it is due
        or (woke.cause == "end" and history.time[deed] == history.time[event])
        or (in_step and events.kind_at(spans.finish[step]) != k.PARK)  # a task's, not a callback's
    )
    held = None if prompt else hold_up(history, rest)
    return [woke] if held is None else [woke._replace(heard=not in_step), held]


def _woke(history: History, event: int, earlier: bool) -> tuple[Woke, int]:
    """Return the claim, and the event that caused it."""
    events, names = history.events, history.names
    actor = int(history.subjects(np.array([event]))[0])
    by, via, deed = names[events.actor[event]] or None, None, event
    if events.kind[event] == k.POST:
        cause = "timer" if _by_timer(history, event) else "post"
        via = history.route_kind[events.arg[event]]
    else:
        deeds = _deeds(history)
        deed = int(deeds[np.searchsorted(deeds, np.int32(event)) - 1])
        rest = history.spans.at(actor, event - 1)
        state, kind, arg = history.spans.state[rest], k.TABLE[events.kind[deed]], events.arg[deed]
        cases = awaited(history, rest) if state == BLOCKED else []
        if kind.done_to and arg == actor and events.direct[deed + 1 : event + 1].all():
            on_loop = history.dispatcher_of(actor).loop
            cause = "cancel" if on_loop and kind.name == "kill" else kind.name
        elif not by and any(history.trace.resources[each].role == "call" for each, _ in cases):
            cause = "return"
        elif kind.argument == "resource" and any(resource == arg for resource, _ in cases):
            cause, via = kind.name, history.resource_names[arg]
            if call_of(history, rest):  # the library's own, which has no name
                cause, via = "other", None
        elif (other := joined(history, rest)) and (
            history.ended[other] == deed
            # A future tells of an end: a task's just afterwards, and a call's just before.
            or (events.actor[event] == other and _has_ended(history, other, event))
        ):
            cause, by, deed = "end", names[other], int(history.ended[other])
        elif state in (ASLEEP, NOT_ARRIVED) and not by:
            cause = "sleep" if state == ASLEEP else "arrival"
        else:
            cause = "other"
    return Woke(names[actor], float(history.time[event]), cause, by, via, earlier), deed


def _has_ended(history: History, actor: int, event: int) -> bool:
    """Say whether an actor ends no later than the time of an event."""
    end = history.ended[actor]
    return bool(end < history.end and history.time[end] <= history.time[event])


@derived
def _firings(history: History) -> Array:
    return history.events.of(k.FIRE)


def _by_timer(history: History, event: int) -> bool:
    """Say whether a post belongs to a timer's firing, which nothing else interrupts."""
    firings = _firings(history)
    last = np.searchsorted(firings, np.int32(event)) - 1
    return bool(last >= 0 and history.events.direct[firings[last] + 1 : event + 1].all())
