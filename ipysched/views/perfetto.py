"""A run in the Trace Event Format, which Perfetto opens.

A dispatcher is a process, a tasklet or agent a thread, and one unit of time a second.
"""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np

from ..analysis.facts.arrays import Array, Changes
from ..analysis.facts.history import History
from ..analysis.facts.messages import OUTCOMES, demands, messages
from ..analysis.facts.queues import band_depths
from ..analysis.why.steps import sentence
from .marks import deliveries, losses

Event = dict[str, Any]
GAP = 0.01  # microseconds
CHUNK = 10_000  # rows that are Python objects at once


def write(history: History, file: TextIO) -> None:
    stamps = _stamps(history)
    parts = (part(history, stamps) for part in (_slices, _flows, _losses))
    events = chain(_tracks(history), *parts, _depths(history))
    file.write('{"displayTimeUnit": "ms", "traceEvents": [')
    comma = ""
    while chunk := [*islice(events, CHUNK)]:
        file.write(f"{comma}\n{json.dumps(chunk)[1:-1]}")
        comma = ","
    file.write("\n]}\n")


def _stamps(history: History) -> Array:
    """Return each event's time in microseconds, moved on just enough that no two are equal.

    The format ties an arrow to a slice by time alone, and has no other way to say what came first.
    """
    micros = history.time * 1e6
    offsets = np.arange(len(micros)) * max(GAP, 16 * np.spacing(micros[-1]))
    stamps: Array = (np.maximum.accumulate(micros - offsets) + offsets).round(3)
    return stamps


def _rows(*columns: Array) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(columns[0]), CHUNK):
        yield from zip(*(each[start : start + CHUNK].tolist() for each in columns), strict=True)


def _track(history: History, actor: int) -> Event:
    """A thread with its process's number would be shown as that process's main one."""
    thread = actor + len(history.trace.dispatchers)
    return {"pid": history.dispatcher.item(actor) + 1, "tid": thread}


def _tracks(history: History) -> Iterator[Event]:
    for pid, dispatcher in enumerate(history.trace.dispatchers, 1):
        name = f"{dispatcher.name}: {dispatcher.policy}"
        yield {"ph": "M", "name": "process_name", "pid": pid, "tid": 0, "args": {"name": name}}
    for actor, name in _rows(history.actors, history.names[history.actors]):
        yield {"ph": "M", "name": "thread_name", **_track(history, actor), "args": {"name": name}}


def _slices(history: History, stamps: Array) -> Iterator[Event]:
    turns, first = history.slices, history.trace.first_step
    names, handlers = history.names[turns.actor], turns.route >= 0
    names[handlers] = history.route_kind[turns.route[handlers]]
    rows = _rows(
        *(names, handlers, turns.actor),
        *(stamps[turns.begin], (stamps[turns.finish] - stamps[turns.begin]).round(3)),
        *(history.time[turns.begin], history.time[turns.finish], turns.priority, turns.worker),
    )
    for step, (name, handler, actor, ts, dur, start, end, priority, worker) in enumerate(rows):
        facts = {"start": start, "end": end, "priority": priority, "worker": worker}
        yield {
            "ph": "X",
            "name": name,
            "cat": "handler" if handler else "tasklet",
            **_track(history, actor),
            "ts": ts,
            "dur": dur,
            "args": {"step": first + step, **facts, "why": sentence(history, step)},
        }


def _flows(history: History, stamps: Array) -> Iterator[Event]:
    sent, turns = messages(history), history.slices
    rows, arrived = deliveries(history)
    slice_of = Changes(turns.actor, turns.begin).latest
    for phase, actors, events in (
        ({"ph": "s"}, sent.sender[rows], sent.sent[rows]),
        ({"ph": "f", "bp": "e"}, sent.receiver[rows], arrived),  # "e": to the enclosing slice
    ):
        turn = slice_of(actors, events)
        first, last = stamps[turns.begin[turn]], stamps[turns.finish[turn]]
        inside = stamps[events].clip(first + GAP / 2, last - GAP / 2).round(3)
        via = history.resource_names[sent.via[rows]]
        for row, name, actor, ts in _rows(rows + 1, via, actors, inside):
            place = {**_track(history, actor), "ts": ts}
            yield {**phase, "name": name, "cat": "message", "id": row, **place}


def _losses(history: History, stamps: Array) -> Iterator[Event]:
    posts, (rows, events) = demands(history), losses(history)
    agents, kinds = posts.receiver[rows], history.route_kind[posts.route[rows]]
    for kind, outcome, agent, ts in _rows(kinds, posts.outcome[rows], agents, stamps[events]):
        name = f"{kind} {OUTCOMES[outcome]}"
        yield {"ph": "i", "s": "t", "name": name, "cat": "loss", **_track(history, agent), "ts": ts}


def _depths(history: History) -> Iterator[Event]:
    """The depths are over all dispatchers, so they get a process of their own."""
    place = {"pid": len(history.trace.dispatchers) + len(history.names), "tid": 0}
    yield {"ph": "M", "name": "process_name", **place, "args": {"name": "Priority bands"}}
    for priority, (times, depths) in band_depths(history).items():
        changed = np.diff(depths, prepend=-1) != 0
        for ts, depth in _rows((times[changed] * 1e6).round(3), depths[changed]):
            yield {"ph": "C", "name": f"p{priority}", **place, "ts": ts, "args": {"queued": depth}}
