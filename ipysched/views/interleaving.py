"""The lines that ran, as a table with a column for each thread."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from textwrap import TextWrapper, wrap
from typing import NamedTuple

from ..analysis.facts.history import History
from ..analysis.facts.interleaving import Interleaving, interleaving
from ..analysis.wording import counted
from ..trace.places import describe_place, source_line
from .table import WIDTH, short

EXCERPT = 24  # rows in a failure's text, at most
NARROWEST = 28  # letters in a thread's column; with less room, the columns overlap like stairs
MOST_ACCESSES = 4  # that are drawn under one line
RACE, LOOP, LEAVES = "!", "↻", "(end of) "
_ACCESS = re.compile(r", (?=(?:reads|writes) \S+ = )")  # what parts one from the next
_BETWEEN_WORDS_OF_CODE = re.compile(r"(\s+|(?<=[(\[=])(?!=)|(?=\.[^\W\d]))")


class Entry(NamedTuple):
    """One row as it is drawn. One with no name stands for rows that are left out."""

    step: int
    name: str
    line: int
    source: str
    access: str = ""
    mark: str = ""
    leaves: bool = False
    again: str = ""

    @property
    def text(self) -> str:
        return LEAVES * self.leaves + self.source

    @property
    def accesses(self) -> list[str]:
        return _ACCESS.split(self.access) if self.access else []


def entries_of(history: History, lines: Interleaving) -> list[Entry]:
    return [
        Entry(
            step,
            history.names[row.actor],
            row.place[1],
            source_line(row.place),
            row.access,
            RACE if number in lines.racing else LOOP * (number in lines.loop),
            row.leaves,
            row.again,
        )
        for number, (row, step) in enumerate(zip(lines.rows, lines.steps, strict=True))
    ]


def excerpt(history: History) -> list[str]:
    """Return the part of a failing schedule that matters, for the failure's text."""
    lines = interleaving(history)
    if not lines.rows:
        return []
    last = lines.loop[-1] if lines.loop else len(lines.rows) - 1
    # Most of a main thread only starts and joins the others, and it would take a column.
    rows = [
        number
        for number, row in enumerate(lines.rows[: last + 1])
        if row.accesses or number == last or number in lines.loop or not history.is_main[row.actor]
    ]
    every = entries_of(history, lines)
    shown = _most_telling(lines, rows)
    entries = cut_to({place: every[row] for place, row in enumerate(rows)}, shown)
    places = (describe_place(lines.rows[rows[place]].place) for place in shown)
    files = [*dict.fromkeys(place.rpartition(", line ")[0] for place in places)]
    notes = key_of(entries)
    notes += ["The run was too long for its later lines to be kept."] * lines.is_cut
    notes += ["The run's `interleaving` has every line."] * (len(shown) < len(rows))
    heading = f"Line by line, in {files[0]}:" if len(files) == 1 else "Line by line:"
    return [heading, *drawn(entries), *wrap(" ".join(notes), WIDTH)]


def key_of(entries: Sequence[Entry]) -> list[str]:
    """Return a sentence for each kind of mark that is used."""
    meanings = {RACE: "the race", LOOP: "the loop that repeats for ever"}
    used = {entry.mark for entry in entries}
    return [f"{mark} marks {meaning}." for mark, meaning in meanings.items() if mark in used]


def _most_telling(lines: Interleaving, rows: list[int]) -> list[int]:
    """Return the places in `rows` that are nearest to the race, the end, the loop and switches."""
    actors = [lines.rows[row].actor for row in rows]
    last = len(rows) - 1
    anchors = [place for place, row in enumerate(rows) if row in lines.racing] + [last]
    anchors += [place for place, row in enumerate(rows) if row in lines.loop][: EXCERPT * 2 // 3]
    switches = [place for place in range(last, 0, -1) if actors[place] != actors[place - 1]]
    # Those nearest to the first anchor, which is the race if there is one.
    for switch in sorted(switches, key=lambda place: abs(place - anchors[0]))[: EXCERPT // 4]:
        anchors += switch - 1, switch
    chosen: dict[int, None] = {}
    for distance in range(EXCERPT):
        for place in (anchor + side * distance for anchor in anchors for side in (-1, 1)):
            if 0 <= place <= last and len(chosen) < EXCERPT:
                chosen[place] = None
    return sorted(chosen)


def cut_to(entries: Mapping[int, Entry], shown: Sequence[int]) -> list[Entry]:
    """Return some entries, with one that counts each gap before or between them."""
    kept = []
    for before, row in pairwise([-1, *shown]):
        if row - before > 1:
            kept.append(Entry(0, "", 0, f"… {counted(row - before - 1, 'line')} …"))
        kept.append(entries[row])
    return kept


def drawn(entries: Sequence[Entry]) -> list[str]:
    """Return the table as text. What a line reads and writes stands under it."""
    digits = len(str(max((entry.line for entry in entries), default=0)))
    steps = max([len("step"), *(len(f"{entry.step:,}") for entry in entries)])
    margin = steps + 3
    columns, stairs = _columns(entries, WIDTH - margin, digits)
    heading = "".join(short(name).ljust(width + 2) for name, (_, width) in columns.items())
    lines = [f"{'step':>{steps}}   {'' if stairs else heading}"]
    for before, entry in pairwise([Entry(-1, "", 0, ""), *entries]):
        if not entry.name:
            lines.append(" " * margin + entry.source)
            continue
        start, width = columns[entry.name]
        indent = " " * (margin + start)
        if stairs and entry.name != before.name:
            lines.append(f"{indent}{short(entry.name)}:")
        step = "" if before.name and before.step == entry.step else f"{entry.step:,}"
        code, *rest = _folded(entry.text, width - digits - 2)
        lines.append(f"{step:>{steps}} {entry.mark:1} {' ' * start}{entry.line:>{digits}}  {code}")
        under = [*rest, *_under(entry, width - digits - 2), *filter(None, [entry.again])]
        lines += [f"{indent}{'':{digits}}  {text}" for text in under]
    return [line.rstrip() for line in lines]


def _columns(
    entries: Sequence[Entry], room: int, digits: int
) -> tuple[dict[str, tuple[int, int]], bool]:
    """Return where each thread's column starts and how wide it is, and whether they overlap."""
    needs: dict[str, int] = {}
    for entry in filter(lambda entry: entry.name, entries):
        longest = digits + 2 + max(len(entry.text), len(entry.access) + 2, len(entry.again))
        needs[entry.name] = max(needs.get(entry.name, len(short(entry.name))), longest)
    widths = _fitted([need + 2 for need in needs.values()], room + 2)
    pairs = [*zip(needs, widths, strict=True)]
    if all(width - 2 >= min(needs[name], NARROWEST) for name, width in pairs):
        return {name: (sum(widths[:n]), width - 2) for n, (name, width) in enumerate(pairs)}, False
    tread = min(NARROWEST // 2, (room - 2 * NARROWEST) // len(needs))
    return {name: (n * tread, room - n * tread) for n, name in enumerate(needs)}, True


def _under(entry: Entry, width: int) -> list[str]:
    """Return a line's accesses: side by side if they fit, or else one to a line."""
    if len(entry.access) + 2 <= width:
        return [f"→ {entry.access}"] * bool(entry.access)
    parts = entry.accesses
    if len(parts) > MOST_ACCESSES:
        parts[MOST_ACCESSES - 2 : -1] = [f"and {len(parts) - MOST_ACCESSES + 1:,} more, and last"]
    wrapper = TextWrapper(width, initial_indent="→ ", subsequent_indent="    ")
    return [text for part in parts for text in wrapper.wrap(part)]


def _fitted(needed: list[int], room: int) -> list[int]:
    """Share the room out. A column that needs less than its share leaves the rest to the others."""
    widths = [0] * len(needed)
    for done, column in enumerate(sorted(range(len(needed)), key=needed.__getitem__)):
        widths[column] = min(needed[column], (room - sum(widths)) // (len(needed) - done))
    return widths


def _folded(code: str, width: int) -> list[str]:
    """Return a line of code, on up to three lines if it is too long for one."""
    wrapper = TextWrapper(
        width, subsequent_indent="  ", max_lines=3, placeholder="…", break_on_hyphens=False
    )
    wrapper.wordsep_simple_re = _BETWEEN_WORDS_OF_CODE
    return wrapper.wrap(code) or [""]
