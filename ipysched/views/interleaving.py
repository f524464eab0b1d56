"""The lines that ran, as a table with a column for each thread."""

from collections.abc import Sequence
from itertools import pairwise
from textwrap import wrap
from typing import NamedTuple

from ..analysis.facts.history import History
from ..analysis.facts.interleaving import Interleaving, interleaving
from ..analysis.wording import counted
from ..trace.places import describe_place, source_line
from .table import WIDTH, short

EXCERPT = 24  # rows in a failure's text, at most
NARROWEST = 28  # letters in a thread's column; with less room, columns overlap like stairs
RACE, LOOP = "!", "↻"


class Entry(NamedTuple):
    """One row as it is drawn. One with no name stands for rows that are left out."""

    step: int
    name: str
    line: int
    source: str
    access: str = ""
    mark: str = ""


def entries_of(history: History, lines: Interleaving) -> list[Entry]:
    return [
        Entry(
            step,
            history.names[row.actor],
            row.place[1],
            source_line(row.place),
            row.access,
            RACE if number in lines.racing else LOOP * (number in lines.loop),
        )
        for number, (row, step) in enumerate(zip(lines.rows, lines.steps, strict=True))
    ]


def excerpt(history: History) -> list[str]:
    """Return the part of a failing schedule that matters, for the failure's text."""
    lines = interleaving(history)
    if not lines.rows:
        return []
    shown = _most_telling(lines, EXCERPT)
    entries = cut_to(entries_of(history, lines), shown)
    files = {describe_place(lines.rows[row].place).rpartition(", line ")[0]: None for row in shown}
    heading = f"Line by line ({', '.join(files)}):" if len(files) == 1 else "Line by line:"
    notes = key_of(entries)
    notes += ["The record of lines ends early: the run was too long."] * lines.is_cut
    notes += ["`.failure.interleaving` has the rest."] * (len(shown) < len(lines.rows))
    return [heading, *drawn(entries), *wrap(" ".join(notes), WIDTH)]


def key_of(entries: Sequence[Entry]) -> list[str]:
    """Return a sentence for each kind of mark that is used."""
    meanings = {RACE: "the race", LOOP: "the loop that repeats for ever"}
    used = {entry.mark for entry in entries}
    return [f"{mark} marks {meaning}." for mark, meaning in meanings.items() if mark in used]


def _most_telling(lines: Interleaving, most: int) -> list[int]:
    """Return the rows nearest to the race, the loop, the end and the switches, in that order."""
    rows = lines.rows
    last = lines.loop.stop - 1 if lines.loop else len(rows) - 1
    if last < most:
        return [*range(last + 1)]
    # A switch in the middle of a line is the kind that no reader expects.
    switches = [n for n in range(last, 0, -1) if rows[n].actor != rows[n - 1].actor]
    splits = {n for n in switches if rows[n].resumes}
    anchors = [*lines.racing, last, *lines.loop[: most - 8]]
    for switch in sorted(switches, key=lambda n: n not in splits)[: most // 4]:
        anchors += switch - 1, switch
    chosen: dict[int, None] = {}
    for distance in range(most):
        for row in (anchor + side * distance for anchor in anchors for side in (-1, 1)):
            if 0 <= row <= last and len(chosen) < most:
                chosen[row] = None
    return sorted(chosen)


def cut_to(entries: Sequence[Entry], shown: Sequence[int]) -> list[Entry]:
    """Return some entries, with one that counts each gap before or between them."""
    kept = []
    for before, row in pairwise([-1, *shown]):
        if row - before == 2:  # it takes no more room than saying that it is left out
            kept.append(entries[row - 1])
        elif row - before > 2:
            kept.append(Entry(0, "", 0, f"… {counted(row - before - 1, 'line')} …"))
        kept.append(entries[row])
    return kept


def drawn(entries: Sequence[Entry]) -> list[str]:
    """Return the table as text. What a line reads and writes stands under it."""
    names = [*dict.fromkeys(entry.name for entry in entries if entry.name)]
    digits = len(str(max((entry.line for entry in entries), default=0)))
    margin = max(len(f"{entry.step:,}") for entry in entries) if entries else 0
    margin = max(margin, len("step")) + 3
    room, under = WIDTH - margin, " " * (digits + 4)
    needed = [
        max(len(short(name)), *(_width(each, digits) for each in entries if each.name == name)) + 3
        for name in names
    ]
    widths = _fitted(needed, room)
    stairs = any(width < min(need, NARROWEST) for width, need in zip(widths, needed, strict=True))
    if stairs:
        widths = [min(NARROWEST, (room - 2 * NARROWEST) // len(names))] * len(names)
    starts = {name: sum(widths[:column]) for column, name in enumerate(names)}

    heading = "".join(short(name).ljust(width) for name, width in zip(names, widths, strict=True))
    lines, last = [f"{'step':>{margin - 3}}   {'' if stairs else heading}"], None
    for entry in entries:
        if not entry.name:
            lines.append(" " * margin + entry.source)
            last = None
            continue
        start = starts[entry.name]
        width = room - start if stairs or entry.name == names[-1] else widths[names.index(entry.name)] - 2
        cell = [f"{short(entry.name)}:"] if stairs and (last is None or last.name != entry.name) else []
        named = len(cell)
        cell.append(_cut(f"{entry.line:>{digits}}  {entry.source}", width))
        cell += wrap(entry.access, width, initial_indent=under, subsequent_indent=under, max_lines=4)
        step = "" if last is not None and last.step == entry.step else f"{entry.step:,}"
        for number, text in enumerate(cell):
            left = f"{step:>{margin - 3}} {entry.mark:1} " if number == named else " " * margin
            lines.append(left + " " * start + text)
        last = entry
    return [line.rstrip() for line in lines]


def _width(entry: Entry, digits: int) -> int:
    return digits + 2 + max(len(entry.source), 2 + len(entry.access))


def _fitted(needed: list[int], room: int) -> list[int]:
    """Share the room out. A column that needs less than its share leaves the rest to the others."""
    widths = [0] * len(needed)
    for done, column in enumerate(sorted(range(len(needed)), key=needed.__getitem__)):
        widths[column] = min(needed[column], (room - sum(widths)) // (len(needed) - done))
    return widths


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
