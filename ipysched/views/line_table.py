"""`run.interleaving`: a pandas table that is drawn with a column for each thread."""

from html import escape
from textwrap import wrap
from typing import Any

import pandas as pd

from ..analysis.facts.history import History
from ..analysis.facts.interleaving import calls, interleaving
from .interleaving import Entry, cut_to, drawn, entries_of, key_of
from .table import WIDTH

COLUMNS = ["step", "name", "line", "source", "access"]
SHOWN = 200  # rows: half from the start, and half from the end
MOST_COLUMNS = 8  # in a page; with more threads, the text's stairs are easier to read
_UNWATCHED = (
    "These are only the lines that called the scheduler. "
    "A failure from explore, and its replay, have every line and its values."
)
_CELL = "text-align:left;vertical-align:top;white-space:pre-wrap;padding:1px 10px"


class LineTable(pd.DataFrame):
    """A selection from it, such as `query` gives, is a plain DataFrame."""

    _metadata = ["_extras", "_note"]  # noqa: RUF012
    _extras: dict[int, tuple[Any, ...]]  # by row, the fields of its entry that are no columns
    _note: str

    def _entries(self) -> list[Entry]:
        rows = [*range(len(self))]
        shown = rows if len(rows) <= SHOWN else rows[: SHOWN // 2] + rows[-SHOWN // 2 :]
        part = self.iloc[shown][COLUMNS]
        entries = {
            row: Entry(*values, *self._extras.get(label, ()))
            for row, (label, *values) in zip(shown, part.itertuples(name=None), strict=True)
        }
        return cut_to(entries, shown)

    def _notes(self, entries: list[Entry]) -> str:
        return " ".join([*key_of(entries), self._note]).strip()

    def __repr__(self) -> str:
        entries = self._entries()
        return "\n".join([*drawn(entries), *wrap(self._notes(entries), WIDTH)])

    def _repr_html_(self) -> str | None:
        entries = self._entries()
        names = [*dict.fromkeys(entry.name for entry in entries if entry.name)]
        if len(names) > MOST_COLUMNS:
            return None
        head = "".join(f'<th style="{_CELL}">{escape(name)}</th>' for name in ("step", "", *names))
        body = "".join(f"<tr>{_cells(entry, names)}</tr>" for entry in entries)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        # Jupyter would take what stands between two dollar signs for a formula.
        page = f"{table}<p>{escape(self._notes(entries))}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'


def _cells(entry: Entry, names: list[str]) -> str:
    if not entry.name:
        return f'<td colspan="{len(names) + 2}" style="text-align:center">{entry.source}</td>'
    code = f'<span style="font-family:monospace">{entry.line}  {escape(entry.text)}</span>'
    accesses = (f'<br><b style="white-space:nowrap">{escape(each)}</b>' for each in entry.accesses)
    line = code + "".join(accesses) + f"<br><i>{entry.again}</i>" * bool(entry.again)
    cells = f"{entry.step:,}", entry.mark, *(line * (name == entry.name) for name in names)
    return "".join(f'<td style="{_CELL}">{cell}</td>' for cell in cells)


def line_table(history: History) -> LineTable:
    lines = interleaving(history) if history.trace.lines else calls(history)
    entries = entries_of(history, lines)
    table = LineTable([entry[: len(COLUMNS)] for entry in entries], columns=COLUMNS)
    extras = (entry[len(COLUMNS) :] for entry in entries)
    table._extras = {row: fields for row, fields in enumerate(extras) if any(fields)}
    notes = [_UNWATCHED] * (not history.trace.lines) + [
        "The later lines were not kept."
    ] * lines.is_cut
    table._note = " ".join(notes)
    return table
