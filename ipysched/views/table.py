"""A table as aligned text."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..trace.text import clock_text

WIDTH = 100


def text_table(header: Sequence[str], rows: Iterable[Sequence[Any]], keys: int = 1) -> list[str]:
    """Return lines with the first `keys` columns to the left, and the rest to the right.

    Columns that do not fit go in a further block, after an empty line, with the keys again.
    """
    cells = [[*header], *([*map(cell, row)] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    room = WIDTH + 2 - sum(width + 2 for width in widths[:keys])
    blocks: list[list[int]] = [[]]
    for column in range(keys, len(widths)):
        if blocks[-1] and sum(widths[each] + 2 for each in [*blocks[-1], column]) > room:
            blocks.append([])
        blocks[-1].append(column)
    lines = []
    for block in blocks:
        lines.append("")
        for row in cells:
            left = map(str.ljust, row[:keys], widths)
            lines.append("  ".join([*left, *(row[each].rjust(widths[each]) for each in block)]))
    return lines[1:]


def cell(value: Any) -> str:
    if isinstance(value, float):
        rounded = float(f"{value:.3g}") if abs(value) < 0.01 else round(value, 3)
        return "-" if value != value else clock_text(rounded)
    return value if isinstance(value, str) else f"{value:,}"


def short(name: str, most: int = 30) -> str:
    """Return a name as one line that fits a table."""
    name = " ".join(name.split())
    return name if len(name) <= most else f"{name[: most - 1]}…"
