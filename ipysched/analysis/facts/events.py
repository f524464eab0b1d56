"""From the trace's words to columns, with a row for each event."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ...trace import kinds
from ...trace.text import texts_of
from ...trace.trace import Messages, Trace, length_of
from .arrays import Array, Columns, among, carry_forward, pick, where

# The context that decoding does not use up, and so is kept beside the event that follows it.
_MARKS = {*kinds.having(event=False)} - {kinds.TIME, kinds.ELAPSED, kinds.ACTOR, kinds.AWAY}


class Notes:
    """The texts of events: of each message, and of what was printed or raised."""

    def __init__(self, written: dict[int, str], rows: Array, kept: Sequence[Messages]):
        self.written = written
        self.chunks = [chunk for chunk in kept if len(chunk)]
        self.starts = np.array([0, *accumulate(map(len, self.chunks))])
        self.rows = rows[: self.starts[-1]]  # of the messages whose text was kept

    def text(self, row: int) -> str:
        if row in self.written:
            return self.written[row]
        (code,), texts = self.of_messages(np.array([row], np.int32))
        return texts[code] if code >= 0 else ""

    def of_messages(self, rows: Array) -> tuple[Array, list[str]]:
        """Return an index for each of these events, or -1, and the texts that they point to."""
        index = np.searchsorted(self.rows, rows)
        found = where(pick(self.rows, index, -1) == rows)
        found = found[np.argsort(index[found], kind="stable")]
        codes, texts = np.full(len(rows), -1, np.int32), list[str]()
        bounds = np.searchsorted(index[found], self.starts)
        for number in where(np.diff(bounds) > 0).tolist():
            part, chunk = found[bounds[number] : bounds[number + 1]], self.chunks[number]
            inside = index[part] - self.starts[number]
            kept = chunk.unpack()
            codes[part] = len(texts) + np.arange(len(part))
            texts += texts_of([*map(kept.__getitem__, inside.tolist())])
        return codes, texts


class Sparse(NamedTuple):
    """A column in which only some events have a value."""

    event: Array
    value: Array

    def at(self, rows: Any) -> Array:
        """Return the values of these events, with 0 for one that has none."""
        if not len(self.event):
            return np.zeros(np.shape(rows), self.value.dtype)
        index = np.searchsorted(self.event, np.asarray(rows, np.int32), "right") - 1
        return np.where(self.event[index] == rows, self.value[index], 0)


@dataclass(frozen=True)
class Events(Columns):
    """Other tables refer to events by their row here. `len(events)` stands for "not by the end"."""

    kind: Array  # a GRANT reads as a WAKE, and is in `grants` too
    actor: Array  # who acted
    arg: Array  # see `trace.kinds`
    time: Array  # one longer than the rest: the last is the end of the run
    direct: Array  # True where the same actor did this and the event before, at one go
    grants: Array
    notes: Notes
    sites: Sparse
    placed_until: int  # no site was kept from this row on
    values: Sparse
    marks: dict[int, Sparse]  # by kind of context: the argument or value of the word before
    raced: Array  # for each side of the trace's `race`, the first event after it

    def of(self, *wanted: int) -> Array:
        """Return the rows of these kinds."""
        return where(among(self.kind, *wanted))

    def kind_at(self, rows: Array) -> Array:
        """Return these rows' kinds, with TIME for the end."""
        return pick(self.kind, rows, kinds.TIME)

    def answering(self, *causes: int) -> Array:
        """Return the rows where a waiter was woken by the operation just before, of these kinds."""
        woken = among(self.kind[1:], kinds.WAKE, kinds.FRONT) & self.direct[1:]
        return where(woken & among(self.kind[:-1], *causes)) + 1


def split(*traces: Trace) -> tuple[Array, Array]:
    """Return the kind and the argument of each word of some traces."""
    size = sum(map(length_of, traces))
    kind, arg = np.empty(size, np.uint8), np.empty(size, np.int32)
    start = 0
    for chunk in (chunk for trace in traces for chunk in trace.words):
        words = np.frombuffer(chunk, np.int64)
        kind[start : start + len(words)] = words & kinds.MASK
        arg[start : start + len(words)] = words >> kinds.BITS
        start += len(words)
    return kind, arg


def decode(trace: Trace, route_agents: Array) -> Events:
    kind, arg = split(trace)
    is_event = among(kind, *kinds.having(event=True))
    time = _times(trace, kind, is_event)  # this and `actor` come first: they need most memory
    setters = among(kind, kinds.TIME, kinds.ACTOR, kinds.RUN, kinds.HANDLE)
    actors = arg.compress(setters)
    if len(route_agents):
        handles = kind.compress(setters) == kinds.HANDLE
        actors[handles] = route_agents.take(actors[handles])
    if len(lent := where(kind == kinds.LEND)):  # a stand-in is named just before
        named = np.searchsorted(where(setters), lent) - 1
        named = named[named + 1 < len(actors)]
        actors[named + 1] = actors[named]
    actor, own = carry_forward(setters, actors)[is_event], kind[is_event]
    grants = where(own == kinds.GRANT)
    own[grants] = kinds.WAKE

    # For each word and for the end, the row of the first event from there on.
    following = np.concatenate([np.zeros(1, np.int32), np.cumsum(is_event, dtype=np.int32)])
    sites, values = np.frombuffer(b"".join(trace.sites), np.int32), np.asarray(trace.values, float)
    placed = where(among(kind, *kinds.having(placed=True)))
    placed, unplaced = placed[: len(sites)], placed[len(sites) :]
    valued = where(among(kind, *kinds.having(valued=True)))
    context = where(~is_event & ~setters)
    marks = {}
    for mark in _MARKS:
        at = context[kind[context] == mark]
        value = values[np.searchsorted(valued, at)] if kinds.TABLE[mark].valued else arg[at]
        if kinds.TABLE[mark].placed:
            value = pick(sites, np.searchsorted(placed, at).clip(max=len(sites)), -1)
        marks[mark] = Sparse(following[at], value)
    noted = following.take(np.fromiter(trace.notes, np.int32) + 1, mode="clip") - 1
    written = dict(zip(noted.tolist(), trace.notes.values(), strict=True))
    direct = np.ones(len(own) + 1, bool)
    breaks = where(among(kind, kinds.TIME, kinds.ELAPSED, kinds.ACTOR))
    direct[0] = direct[following[breaks]] = False
    kept = is_event.take(placed)
    return Events(
        kind=own,
        actor=actor,
        arg=arg[is_event],
        time=time,
        direct=direct[:-1],
        grants=grants,
        notes=Notes(written, where(among(own, *kinds.having(carries=True))), trace.messages),
        sites=Sparse(following.take(placed[kept]), sites[: len(placed)][kept]),
        placed_until=int(following[unplaced[0]]) if len(unplaced) else len(own) + 1,
        values=Sparse(following[valued[is_event[valued]]], values[is_event[valued]]),
        marks=marks,
        raced=following.take([word for _, word, _, _ in trace.race], mode="clip"),
    )


def _times(trace: Trace, kind: Array, is_event: Array) -> Array:
    readings = np.frombuffer(b"".join([bytes(8), *trace.times, np.float64(trace.now).tobytes()]))
    reading = np.cumsum(among(kind, kinds.TIME, kinds.ELAPSED), dtype=np.int32)
    if trace.wall:
        # The wall clock is read between slices, so what a slice does is dated at its end.
        marks = among(kind, kinds.TIME, kinds.ELAPSED, kinds.RUN, kinds.HANDLE)[::-1]
        reading += carry_forward(marks, kind[::-1][marks])[::-1] == kinds.ELAPSED
    times: Array = readings.take(np.concatenate([reading[is_event], np.full(1, -1, np.int32)]))
    return np.maximum.accumulate(times.round(9)) if trace.wall else times
