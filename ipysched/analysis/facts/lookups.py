"""Reading the parts of a claim from a history: when, where, waiting for what, held by whom."""

import numpy as np

from ...trace import kinds as k
from ...trace.places import describe_place, source_line
from ...trace.trace import place_at
from .arrays import Array, grouped, where
from .claims import Period, Wait, Was
from .delays import call_of
from .history import History, derived
from .moves import move_before
from .spans import BLOCKED, PARKED, STATES
from .waits import asked, awaited, holds

_HOW = {k.WAIT_SEND: "send", k.WAIT_RECEIVE: "receive", k.WAIT: "wait"}


class Intervals:
    """Finds a key's intervals that overlap a stretch of events. They are given by `enter`."""

    def __init__(self, keys: Array, enter: Array, leave: Array) -> None:
        self.order = grouped(keys)
        base = keys[self.order].astype(np.int64) << 32
        self.enter, self.leave = base | enter[self.order], base | leave[self.order]
        self.reach = np.maximum.accumulate(self.leave)

    def during(self, key: int, first: int, stop: int) -> Array:
        """Return the rows in force after any event from `first` up to, but without, `stop`."""
        first, stop = int(key) << 32 | int(first), int(key) << 32 | int(stop)
        rows = slice(np.searchsorted(self.reach, first, "right"), np.searchsorted(self.enter, stop))
        found: Array = self.order[rows][self.leave[rows] > first]
        return found


@derived
def holds_by_resource(history: History) -> Intervals:
    held = holds(history)
    return Intervals(held.resource, held.enter, held.leave)


@derived
def turns_by_dispatcher(history: History) -> Intervals:
    turns = history.slices
    return Intervals(history.dispatcher[turns.actor], turns.begin, turns.finish)


def joined(history: History, span: int) -> int:
    """Return the tasklet whose end a span waits for, or 0."""
    event = history.spans.begin[span]
    return int(history.events.arg[event]) if history.events.kind[event] == k.JOIN else 0


def holds_against(history: History, span: int, first: int, stop: int) -> Array:
    """Return the rows of `holds` on what a span waits for, during a stretch of events."""
    event = history.spans.begin[span]
    if history.events.kind[event] != k.WAIT:
        return np.zeros(0, np.int32)
    resource = history.events.arg[event]
    rows = holds_by_resource(history).during(resource, first, stop)
    if history.trace.resources[resource].role == "semaphore" and _may_signal(history, span, rows):
        return rows[:0]
    return rows


def _may_signal(history: History, span: int, rows: Array) -> bool:
    """Say whether it may be for others to release a semaphore, though none has done so yet.

    So it looks when a holder has ended and the run goes on, or when its waiter is a holder, unless
    that waits in a `with`.
    """
    held, place = holds(history), history.place_of(span)
    holders = held.actor[rows[held.leave[rows] == history.end]]
    if history.trace.status != "blocked" and (history.ended[holders] < history.end).any():
        return True
    scoped = place is not None and source_line(place).startswith(("with ", "async with "))
    return history.spans.actor[span] in holders and not scoped


def taken_at(history: History, hold: int) -> str:
    """Return the line at which a row of `holds` began, or "" if that was not recorded."""
    actor, enter = int(holds(history).actor[hold]), int(holds(history).enter[hold])
    if history.events.kind[enter] == k.ACQUIRE:
        return site_text(history, int(history.events.marks[k.AT].at(enter)))
    return location(history, history.spans.at(actor, enter - 1))  # where it had waited


def blockers(history: History, span: int, event: int) -> list[int]:
    """Return whom a span waits for after an event: the holders, or the one that it joins."""
    if other := joined(history, span):
        return [other]
    holders = holds(history).actor[holds_against(history, span, event, event + 1)]
    return [*dict.fromkeys(holders.tolist())]


def last_event(history: History, time: float) -> int:
    """Return the last event at or before a time, or -1."""
    return int(np.searchsorted(history.time[:-1], time, "right")) - 1


def lasted(history: History, enter: Array, leave: Array) -> Array:
    lengths: Array = (history.time.take(leave) - history.time.take(enter)).round(9)
    return lengths


def period(history: History, enter: int, leave: int) -> Period:
    end = float(history.time[leave]) if leave < history.end else None
    return Period(float(history.time[enter]), end)


def names_of(history: History, actors: Array | list[int]) -> tuple[str, ...]:
    """Return each name once, in order. Code outside the tasklets has none."""
    return tuple(name for name in dict.fromkeys(history.names[actors].tolist()) if name)


def location(history: History, span: int) -> str:
    """Return where an actor was during a span, or "" if that was not recorded."""
    place = history.place_of(span) if span >= 0 else None
    return "" if place is None else describe_place(place)


def site_text(history: History, site: int) -> str:
    """Return the file and line of a site, or "" if it is outside the user's code."""
    place = place_at(history.trace.sources, int(site))
    return "" if place is None else describe_place(place)


def waits_of(history: History, span: int) -> tuple[Wait, ...]:
    if other := joined(history, span):
        return (Wait("join", history.names[other]),)
    if call := call_of(history, span):
        return (Wait("call", call),)
    if history.spans.state[span] != BLOCKED:
        return ()
    infos, (ask,) = history.trace.resources, asked(history, history.spans.begin[[span]]).tolist()
    return tuple(
        Wait(
            _HOW[side],
            info.name,
            info.role,
            info.asks[ask < 0].format(f"{abs(ask):.12g}") if ask else "",
        )
        for resource, side in awaited(history, span)
        for info in [infos[resource]]
    )


def was(history: History, span: int) -> Was:
    spans = history.spans
    actor, begin = spans.actor[span], spans.begin[span]
    return Was(
        history.names[actor],
        STATES[spans.state[span]],
        period(history, begin, spans.finish[span]),
        waits_of(history, span),
        int(history.priority_at(actor, begin)),
        history.dispatcher_of(actor).name,
        location(history, span),
        bool(history.is_real[actor]),
        move_before(history, span),
    )


@derived
def waiting_for_good(history: History) -> Array:
    """Return the last spans of those who wait at the end, with no timeout."""
    spans = history.spans
    last = history.last_span[history.actors]
    timed = np.isin(history.actors, [*history.trace.dues])
    # A main thread is parked once its code has gone on outside the run.
    parked = (spans.state[last] == PARKED) & ~history.is_main[history.actors]
    rows: Array = last[where(((spans.state[last] == BLOCKED) | parked) & ~timed)]
    return rows
