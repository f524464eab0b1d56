"""From the trace's words to columns, with a row for each event."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from ..trace import kinds
from ..trace.text import text_of
from ..trace.trace import Messages, Trace
from .arrays import Array, among, carry_forward, pick, where

_MARKS = (
    kinds.WORKER,
    kinds.DEPARTURE,
    kinds.GROUNDS,
    kinds.RANK,
    kinds.NUMBER,
    kinds.ASK,
    kinds.NOTE,
    kinds.FIGURE,
    kinds.HELD,
    kinds.LOOPING,
    kinds.SKIP,
)


class Notes:
    """The texts of events: of each message, and of what was printed or raised."""

    def __init__(self, written: dict[int, str], rows: Array, kept: Sequence[Messages]):
        self.written = written
        self.chunks = [chunk for chunk in kept if len(chunk)]
        self.starts = np.array([0, *accumulate(map(len, self.chunks))])
        self.rows = rows[: self.starts[-1]]  # of the messages whose text was kept

    def get(self, row: int, missing: str | None = None) -> str | None:
        if row in self.written:
            return self.written[row]
        (code,), texts = self.of_messages(np.array([row], np.int32))
        return texts[code] if code >= 0 else missing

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
            texts += [text_of(kept[i]) for i in inside.tolist()]
        return codes, texts


@dataclass(frozen=True)
class Marks:
    """The context words of one kind: the event that follows each, and its argument or value."""

    event: Array
    value: Array


@dataclass(frozen=True)
class Events:
    """Other tables refer to events by their row here. `len(events)` stands for "not by the end"."""

    kind: Array  # a GRANT reads as a WAKE, and is in `grants` too
    actor: Array  # who acted
    arg: Array  # see `trace.kinds`
    time: Array  # one longer than the rest: the last is the end of the run
    direct: Array  # True where the same actor did this and the event before, at one go
    grants: Array
    notes: Notes
    placed: Array  # the rows that have a site
    sites: Array
    placed_until: int  # no site was kept from this row on
    valued: Array  # the rows that have a number
    values: Array
    marks: dict[int, Marks]

    def __len__(self) -> int:
        return len(self.kind)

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


def decode(trace: Trace, route_agents: Array) -> Events:
    size = sum(map(len, trace.words)) // 8
    kind, arg = np.empty(size, np.uint8), np.empty(size, np.int32)
    start = 0
    for chunk in trace.words:
        words = np.frombuffer(chunk, np.int64)
        kind[start : start + len(words)] = words & kinds.MASK
        arg[start : start + len(words)] = words >> kinds.BITS
        start += len(words)

    is_event = among(kind, *kinds.having(event=True))
    position = where(is_event)
    setters = among(kind, kinds.TIME, kinds.ACTOR, kinds.RUN, kinds.HANDLE)
    actors = arg[setters]
    handles = kind[setters] == kinds.HANDLE
    actors[handles] = route_agents[actors[handles]]
    if len(lent := where(kind == kinds.LEND)):  # a stand-in is named just before
        named = np.searchsorted(where(setters), lent) - 1
        named = named[named + 1 < len(actors)]
        actors[named + 1] = actors[named]
    own = kind[is_event]
    grants = where(own == kinds.GRANT)
    own[grants] = kinds.WAKE

    def rows_of(takers: Array) -> Array:
        return np.searchsorted(position, takers[is_event[takers]]).astype(np.int32)

    sites, values = np.frombuffer(b"".join(trace.sites), np.int32), np.asarray(trace.values, float)
    placed = where(among(kind, *kinds.having(placed=True)))
    placed, unplaced = placed[: len(sites)], placed[len(sites) :]
    valued = where(among(kind, *kinds.having(valued=True)))
    marks = {}
    for mark in _MARKS:
        at = where(kind == mark)
        value = values[kind[valued] == mark] if kinds.TABLE[mark].valued else arg[at]
        marks[mark] = Marks(np.searchsorted(position, at), value)
    noted = np.searchsorted(position, np.fromiter(trace.notes, np.int32), "right") - 1
    written = dict(zip(noted.tolist(), trace.notes.values(), strict=True))
    direct = np.ones(len(own) + 1, bool)
    breaks = where(among(kind, kinds.TIME, kinds.ELAPSED, kinds.ACTOR))
    direct[0] = direct[np.searchsorted(position, breaks)] = False
    return Events(
        kind=own,
        actor=carry_forward(setters, actors)[is_event],
        arg=arg[is_event],
        time=_times(trace, kind, is_event),
        direct=direct[:-1],
        grants=grants,
        notes=Notes(written, where(among(own, *kinds.having(carries=True))), trace.messages),
        placed=rows_of(placed),
        sites=sites[: len(placed)][is_event[placed]],
        placed_until=int(np.searchsorted(position, unplaced[0])) if len(unplaced) else len(own) + 1,
        valued=rows_of(valued),
        values=values[is_event[valued]],
        marks=marks,
    )


def _times(trace: Trace, kind: Array, is_event: Array) -> Array:
    readings = np.frombuffer(b"".join([bytes(8), *trace.times, np.float64(trace.now).tobytes()]))
    reading = np.cumsum(among(kind, kinds.TIME, kinds.ELAPSED), dtype=np.int32)
    if trace.wall:
        # The wall clock is read between slices, so what a slice does is dated at its end.
        marks = among(kind, kinds.TIME, kinds.ELAPSED, kinds.RUN, kinds.HANDLE)[::-1]
        reading += carry_forward(marks, kind[::-1][marks])[::-1] == kinds.ELAPSED
    times: Array = readings[np.concatenate([reading[is_event], np.full(1, -1, np.int32)])]
    return np.maximum.accumulate(times.round(9)) if trace.wall else times
