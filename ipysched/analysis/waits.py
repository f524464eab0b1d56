"""Who waited on which channel, lock, semaphore or event, and who held which lock."""

from dataclasses import dataclass

import numpy as np

from ..trace import kinds as k
from .arrays import Array, Changes, among, pair_off, pick, where
from .history import History, derived
from .spans import BLOCKED


@dataclass(frozen=True)
class Waits:
    """A row for each time on a wait queue, in the order of `enter`. A `select` has one per case."""

    actor: Array
    resource: Array
    side: Array  # WAIT_SEND, WAIT_RECEIVE or WAIT
    enter: Array
    leave: Array
    span: Array


@dataclass(frozen=True)
class Holds:
    """A row for each time inside a lock or semaphore, in the order of `enter`."""

    actor: Array
    resource: Array
    enter: Array
    leave: Array


@derived
def waits(history: History) -> Waits:
    events, spans = history.events, history.spans
    blocked = where(spans.state == BLOCKED)
    blocked = blocked[np.argsort(spans.begin[blocked], kind="stable")]
    enter = events.of(k.WAIT_SEND, k.WAIT_RECEIVE, k.WAIT, k.CASE_SEND, k.CASE_RECEIVE)
    # A case belongs to the SELECT that follows it.
    span = pick(blocked, np.searchsorted(spans.begin[blocked], enter), 0)
    side = events.kind[enter]
    side[among(side, k.CASE_SEND, k.CASE_RECEIVE)] -= k.CASE_SEND - k.WAIT_SEND
    return Waits(events.actor[enter], events.arg[enter], side, enter, spans.finish[span], span)


@derived
def holds(history: History) -> Holds:
    events = history.events
    enter = np.sort(np.concatenate([events.of(k.ACQUIRE), events.answering(k.RELEASE)]))
    handed = events.kind[enter] != k.ACQUIRE
    actor = np.where(handed, events.arg[enter], events.actor[enter])
    resource = events.arg[enter - handed]
    release = events.of(k.RELEASE)
    # A holder's own release ends its hold.
    size = len(history.names)
    keys = np.concatenate([resource, events.arg[release]]).astype(np.int64) * size
    keys = np.unique(keys + np.concatenate([actor, events.actor[release]]), return_inverse=True)[1]
    entries, exits = keys[: len(enter)], keys[len(enter) :]
    leave = pick(release, pair_off(entries, exits), history.end)
    # A semaphore that is released by one who is not inside is a signal, and has no holders.
    signals = events.arg[release[pick(enter, pair_off(exits, entries), history.end) > release]]
    held = ~np.isin(resource, signals)
    return Holds(actor[held], resource[held], enter[held], leave[held])


@derived
def _holds_by_resource(history: History) -> Changes:
    return Changes(holds(history).resource, holds(history).enter)


def holder_of(history: History, lock: int, event: int) -> int | None:
    """Return the last to get into a lock or semaphore by an event, if it is still inside."""
    row = int(_holds_by_resource(history).latest(lock, event))
    if row < 0 or holds(history).leave[row] <= min(event, history.end - 1):
        return None
    return int(holds(history).actor[row])


def awaited(history: History, span: int) -> list[tuple[int, int]]:
    """Return the resource and side of each wait in a blocked span. A join has none."""
    event = int(history.spans.begin[span])
    kind, arg = history.events.kind, history.events.arg
    if kind[event] != k.SELECT:
        return [] if kind[event] == k.JOIN else [(int(arg[event]), int(kind[event]))]
    cases = []
    while (event := event - 1) >= 0 and kind[event] in (k.CASE_SEND, k.CASE_RECEIVE):
        cases.append((int(arg[event]), int(kind[event]) - (k.CASE_SEND - k.WAIT_SEND)))
    return cases[::-1]


def describe_wait(history: History, span: int) -> str:
    """Return what a blocked span waits for, to follow the word "waits"."""
    event = int(history.spans.begin[span])
    phrases = []
    for resource, side in awaited(history, span):
        role, name, *_ = history.trace.resources[resource]
        label = name if name.startswith(role) else f"{role} {name}"
        if side != k.WAIT:
            phrases.append(
                f"to send on {name}" if side == k.WAIT_SEND else f"to receive from {name}"
            )
        else:
            phrases.append(f"for {label}")
    return " or ".join(phrases) or f"for {history.names[history.events.arg[event]]} to end"
