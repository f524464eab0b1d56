"""The lines that ran, in order, with the shared values that each read and wrote."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...trace import kinds as k
from ...trace.lines import MOST_LINE_EVENTS, LineEvent
from ...trace.places import Place, source_line
from ...trace.trace import place_at
from .arrays import Array, among, pick, where
from .events import split
from .history import History, derived

LONGEST_LAP = 8  # rows
FEWEST_LAPS = 3  # that are worth leaving out


class Access(NamedTuple):
    variable: str
    value: str
    writes: bool

    def __str__(self) -> str:
        return f"{'writes' if self.writes else 'reads'} {self.variable} = {self.value}"


@dataclass
class Row:
    """A line, or the part of one that ran between two switches."""

    actor: int
    place: Place
    event: int  # the first that comes after its start
    accesses: list[Access] = field(default_factory=list)
    resumes: bool = False  # an earlier row has the start of the line
    leaves: bool = False  # the line is a `with`, and this is the end of its block
    again: str = ""  # says how often the lap that this row ends was repeated

    @property
    def access(self) -> str:
        return ", ".join(map(str, self.accesses))


class Interleaving(NamedTuple):
    rows: list[Row]
    steps: list[int]  # in which each row ran, as `run.events` numbers them
    initial: dict[str, str]  # each shared variable's value before its first access, or ""
    racing: list[int]  # the row of each side of the race
    loop: range  # the rows that repeat for ever, if any do
    is_cut: bool  # more lines ran than were recorded


@derived
def interleaving(history: History) -> Interleaving:
    """Return the lines that were recorded. Only `explore` and a replay record any."""
    trace = history.trace
    shared = _shared(history)
    events = _events_after(history, [line.word for line in trace.lines])
    rows, row_of = list[Row](), list[int]()
    for line, event in zip(trace.lines, events, strict=True):
        if not line.variable:
            rows.append(Row(line.actor, line.place, event, [], line.resumes, line.leaves))
        elif line.variable in shared:
            if not rows or (rows[-1].actor, rows[-1].place) != (line.actor, line.place):
                rows.append(Row(line.actor, line.place, event, resumes=True))
            access = Access(line.variable, line.value, line.writes)
            rows[-1].accesses += [access] * (access not in rows[-1].accesses[-1:])
        row_of.append(len(rows) - 1)

    marked = [*trace.racing, *(trace.loop or ())]
    kept = _telling(history, rows)
    _fold_laps(rows, kept, {row_of[line] for line in marked if line < len(row_of)})
    # For each row and for the end, the first row from there on that is kept.
    renumbered = np.concatenate([[0], np.cumsum(kept)]).astype(int).tolist()
    at = [renumbered[row] for row in (*row_of, len(rows))]
    rows = [row for row, keep in zip(rows, kept, strict=True) if keep]
    racing = [
        at[_access_by(trace.lines, start, side[0])]
        for start, side in zip(trace.racing, trace.race, strict=False)
    ]
    return Interleaving(
        rows,
        _steps_of(history, rows),
        _initial(trace.lines, shared),
        [row for row in racing if row < len(rows)],  # a side may come after the last that is kept
        range(*(at[end] for end in trace.loop or (0, 0))),
        len(trace.lines) >= MOST_LINE_EVENTS,
    )


def _shared(history: History) -> set[str]:
    """Return the variables worth showing: what several use, and plain data that all could use."""
    lines, loop, uses = history.trace.lines, history.trace.loop, defaultdict(list)
    for line in lines:
        uses[line.variable].append(line)
    uses.pop("", None)
    spun_on = {line.variable for line in lines[slice(*loop or (0, 0))]}

    filled = {_whole(line.variable) for line in lines if line.writes}

    def matters(name: str, events: list[LineEvent]) -> bool:
        several = len({each.actor for each in events}) > 1
        is_data = all(each.is_data for each in events)
        if any(each.writes for each in events):
            # What only the main thread uses, such as the variable of its loop, is its own.
            is_mains = history.is_main[events[0].actor] and name not in spun_on
            return several or (is_data and events[0].is_public and not is_mains)
        # A name that nobody assigns to is a setting, unless it is a flag that has not been raised.
        is_flag = events[0].value in ("True", "False", "None")
        is_setting = name.isidentifier() and not is_flag and name not in filled
        return is_data and (several or events[0].is_public) and (name in spun_on or not is_setting)

    return {name for name, events in uses.items() if matters(name, events)}


def _whole(variable: str) -> str:
    """Return "cache" for "cache['x']", and for "cache"."""
    return variable.partition("[")[0]


def _initial(lines: Sequence[LineEvent], shared: set[str]) -> dict[str, str]:
    """Return each shared variable's value at the start, or "" where that was never seen."""
    initial, written, filled = dict[str, str](), set[str](), set[str]()
    for line in filter(lambda line: line.variable in shared, lines):
        is_late = line.variable in filled or _whole(line.variable) in written
        first = line.before if line.writes else line.value
        initial.setdefault(line.variable, "" if is_late else first)
        if line.writes:
            written.add(line.variable)
            filled.add(_whole(line.variable))
    return initial


def _events_after(history: History, words: list[int]) -> list[int]:
    """Return the first event at or after each of these lengths of the trace."""
    if not words:
        return []
    is_event = among(split(history.trace)[0], *k.having(event=True))
    events: list[int] = np.searchsorted(where(is_event), words).tolist()
    return events


def _telling(history: History, rows: list[Row]) -> list[bool]:
    """Say which rows to keep. A part of a line in which nothing happens would only be noise."""
    # What a magic wraps round its cell's code stands at the magic's own line.
    kept = [not source_line(row.place).startswith("%%") for row in rows]
    latest: dict[int, int] = {}  # by actor, its last row that is kept
    for number, row in enumerate(rows):
        last = latest.get(row.actor)
        if kept[number] and last is not None and rows[last].place == row.place:
            if row.resumes and not rows[last].accesses and _only_stood(history, rows[last]):
                kept[last], row.resumes = False, rows[last].resumes
            elif not row.accesses:
                # A comprehension begins its line again at each item.
                again = rows[number - 1].actor == row.actor and row.event == rows[last].event
                kept[number] = not (row.resumes or again)
        if kept[number]:
            latest[row.actor] = number
    return kept


def _fold_laps(rows: list[Row], kept: list[bool], marked: set[int]) -> None:
    """Keep only the first lap of a spin, in which lap after lap reads and writes the same values.

    No lap that is left out has a marked row, or a call of the scheduler.
    """
    numbers = [number for number, keep in enumerate(kept) if keep]
    keys = [
        (row.actor, row.event, row.place, row.accesses) for row in map(rows.__getitem__, numbers)
    ]
    start = 0
    while start < len(keys):
        for size in range(1, LONGEST_LAP + 1):
            lap, stop = keys[start : start + size], start + size
            if not any(accesses for *_, accesses in lap):
                continue
            while keys[stop : stop + size] == lap and marked.isdisjoint(
                numbers[stop : stop + size]
            ):
                stop += size
            if (more := (stop - start) // size - 1) >= FEWEST_LAPS:
                which = f"these {size} lines" if size > 1 else "this line"
                rows[numbers[start + size - 1]].again = f"… {which} {more:,} more times"
                for number in numbers[start + size : stop]:
                    kept[number] = False
                start = stop - 1
                break
        start += 1


def _only_stood(history: History, row: Row) -> bool:
    """Say whether a row was switched out before it had called the scheduler."""
    return row.event < history.end and history.events.kind[row.event] in (k.STAND, k.DISPLACED)


def _access_by(lines: Sequence[LineEvent], start: int, actor: int) -> int:
    """Return an actor's first access from a position on."""
    later = range(start, len(lines))
    return next((n for n in later if lines[n].actor == actor and lines[n].variable), len(lines))


def _steps_of(history: History, rows: list[Row]) -> list[int]:
    steps = history.step_of([row.event - 1 for row in rows]) + history.trace.first_step
    numbers: list[int] = steps.tolist()
    return numbers


def calls(history: History) -> Interleaving:
    """Return the lines that any run records: those at which it called the scheduler."""
    events = history.events
    placed, sites = events.sites
    own = where((sites > 0) & ~among(events.kind[placed], k.SPAWN, k.HANDLE))
    placed, sites = placed[own], sites[own]
    places = {site: place_at(history.trace.sources, site) for site in np.unique(sites).tolist()}
    columns = events.actor[placed].tolist(), sites.tolist(), placed.tolist()
    rows = [
        Row(actor, place, event)
        for actor, site, event in zip(*columns, strict=True)
        if (place := places[site])
    ]
    is_cut = events.placed_until <= history.end
    return Interleaving(rows, _steps_of(history, rows), {}, [], range(0), is_cut)


@derived
def lines_begun(history: History) -> Array:
    """Return, for each event and for the end, how many rows have begun by then."""
    starts = [row.event for row in interleaving(history).rows]
    begun: Array = np.searchsorted(starts, np.arange(history.end + 1), "right")
    return begun


def switched_out(history: History) -> tuple[Array, Array, Array]:
    """Return each time that a thread stood in the middle of a slice: who, from and to which row."""
    rows, begun, events = interleaving(history).rows, lines_begun(history), history.events
    stands = events.of(k.STAND)
    actors, start = events.actor[stands], begun[stands]
    ends = begun[history.spans.finish[history.spans.at_each(actors, stands)]]
    stop = [
        next((row for row in range(first, end) if rows[row].actor == actor), end)
        for actor, first, end in zip(actors.tolist(), start.tolist(), ends.tolist(), strict=True)
    ]
    return actors, start, np.array(stop, np.int32)


def departures(history: History) -> tuple[Array, Array]:
    """Return the event at which each departure from the default order takes effect, and its step.

    That is the start of a slice if it chose one. Any other is made in the middle of a step.
    """
    events, begins = history.events, history.slices.begin
    marked = events.marks[k.DEPARTURE].event
    after = marked + among(events.kind_at(marked), k.STAND, k.DISPLACED)
    by_timer = pick(events.actor, marked, 0) == 0
    after[by_timer] = pick(begins, np.searchsorted(begins, marked[by_timer]), history.end)
    return after, history.step_of(after) + history.trace.first_step
