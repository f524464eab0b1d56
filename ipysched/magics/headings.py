"""Lets comments stand above a cell magic, which IPython wants on the first line."""

import re

from IPython.core.error import UsageError

from .syntax import ALL

_NAMES = "|".join(name for name, syntax in ALL.items() if syntax.magic.startswith("%%"))
_ABOVE = re.compile(rf"(?:[^\S\n]*(?:#.*)?\n)*(?=[^\S\n]*%%(?:{_NAMES})\b)")
_AS_LINE_MAGIC = re.compile(rf"\s*get_ipython\(\)\.run_line_magic\('%({_NAMES})', ")


def lines_above(cell: str) -> int | None:
    """Count the comments and blank lines above a cell's magic. None if it begins with none."""
    above = _ABOVE.match(cell)
    return above[0].count("\n") if above else None


def drop_comments(lines: list[str]) -> list[str]:
    """Transform a cell before IPython reads it."""
    return lines[lines_above("".join(lines)) :]


def refuse_misplaced(lines: list[str]) -> list[str]:
    """Look at a cell after IPython has read it, and taken a misplaced `%%` for a line magic."""
    for line in lines:
        if found := _AS_LINE_MAGIC.match(line):
            raise UsageError(f"%%{found[1]} needs a cell of its own: split the cell above it")
    return lines
