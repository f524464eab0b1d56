"""From the trace's words to columns, with a row for each event."""

from dataclasses import dataclass

import numpy as np

from ..trace import kinds
from ..trace.places import Place
from ..trace.trace import Trace
from .arrays import Array, among, carry_forward, pick, where


@dataclass(frozen=True)
class Events:
    """Other tables refer to events by their row here. `len(events)` stands for "not by the end"."""

    kind: Array
    actor: Array  # who acted
    arg: Array  # see `core.kinds`
    time: Array  # one longer than the rest: the last is the end of the run
    direct: Array  # True where nothing at all came between this event and the one before
    notes: dict[int, str]
    places: dict[int, Place]
    marks: dict[int, tuple[Array, Array]]  # WORKER, GROUNDS, DEPARTURE: the next events, and values

    def __len__(self) -> int:
        return len(self.kind)

    def of(self, *wanted: int) -> Array:
        """Return the rows of these kinds."""
        return where(among(self.kind, *wanted))

    def kind_at(self, rows: Array) -> Array:
        """Return these rows' kinds, with 0 for the end."""
        return pick(self.kind, rows, 0)

    def answering(self, *causes: int) -> Array:
        """Return the rows where a waiter was woken by the operation just before, of these kinds."""
        woken = among(self.kind[1:], kinds.WAKE, kinds.FRONT) & self.direct[1:]
        return where(woken & among(self.kind[:-1], *causes)) + 1


def decode(trace: Trace, route_agents: Array) -> Events:
    size = sum(map(len, trace.words)) // 8
    kind, arg = np.empty(size, np.uint8), np.empty(size, np.int32)
    start = 0
    for chunk in trace.words:
        words = np.frombuffer(chunk, np.int64)
        kind[start : start + len(words)] = words & kinds.MASK
        arg[start : start + len(words)] = words >> kinds.BITS
        start += len(words)

    is_event = kind >= kinds.RUN
    position = where(is_event)
    setters = among(kind, kinds.TIME, kinds.ACTOR, kinds.RUN, kinds.HANDLE)
    actors = arg[setters]
    handles = kind[setters] == kinds.HANDLE
    actors[handles] = route_agents[actors[handles]]

    def rows(positions: Array) -> list[int]:
        found: list[int] = (np.searchsorted(position, positions, "right") - 1).tolist()
        return found

    marks = {}
    for mark in kinds.WORKER, kinds.GROUNDS, kinds.DEPARTURE:
        at = where(kind == mark)
        marks[mark] = np.searchsorted(position, at), arg[at]
    return Events(
        kind=kind[is_event],
        actor=carry_forward(setters, actors)[is_event],
        arg=arg[is_event],
        time=_times(trace, kind, is_event),
        direct=np.diff(position, prepend=-2) == 1,
        notes=dict(
            zip(rows(np.fromiter(trace.notes, np.int32)), trace.notes.values(), strict=True)
        ),
        places=dict(
            zip(rows(np.fromiter(trace.places, np.int32)), trace.places.values(), strict=True)
        ),
        marks=marks,
    )


def _times(trace: Trace, kind: Array, is_event: Array) -> Array:
    readings = np.frombuffer(b"".join([bytes(8), *trace.times, np.float64(trace.now).tobytes()]))
    reading = np.cumsum(kind <= kinds.ELAPSED, dtype=np.int32)
    if trace.wall:
        # The wall clock is read between slices, so what a slice does is dated at its end.
        marks = among(kind, kinds.TIME, kinds.ELAPSED, kinds.RUN, kinds.HANDLE)[::-1]
        reading += carry_forward(marks, kind[::-1][marks])[::-1] == kinds.ELAPSED
    times: Array = readings[np.concatenate([reading[is_event], np.full(1, -1, np.int32)])]
    return np.maximum.accumulate(times.round(9)) if trace.wall else times
