"""A magic's line as people type it: comments, variables, quotes, and calls with spaces in them."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from IPython.core.error import UsageError
from IPython.utils.text import DollarFormatter

_PIECE = re.compile(r""" "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | \s+ | . """, re.X | re.S)
_PAIRS = {"(": ")", "[": "]", "{": "}"}


def without_comment(line: str) -> str:
    """Return a line without its `# comment`, or the `;` that silences its output."""
    ends = (piece.start() for piece in _PIECE.finditer(line) if piece[0] == "#")
    return line[: next(ends, None)].strip().rstrip("; ")


def variables_in(line: str, namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Return the variables that the `$name` and `{expression}` in a line can read."""
    fields = " ".join(re.findall(r"\$\w+|\{.*?\}", line))
    return {name: namespace[name] for name in re.findall(r"\w+", fields) if name in namespace}


def expand(line: str, variables: Mapping[str, Any]) -> str:
    """Fill in `$name` and `{expression}` as IPython does, but do not pass over a mistake."""
    try:
        return DollarFormatter().vformat(line, [], dict(variables))
    except Exception as error:
        raise UsageError(
            f"cannot fill in the $name or {{expression}} in `{line}`: {error}"
        ) from None


def _split(text: str, parts_at: Callable[[str, str, str], bool]) -> Iterator[str]:
    """Split outside quotes and brackets, where `parts_at(before, piece, after)` holds."""
    closers: list[str] = []
    start = 0
    for match in _PIECE.finditer(text):
        piece, (left, right) = match[0], match.span()
        if piece in _PAIRS:
            closers.append(_PAIRS[piece])
        elif piece in ("'", '"') or (piece in _PAIRS.values() and closers[-1:] != [piece]):
            raise UsageError(f"the {piece} in `{text}` has no partner: add one, or take it out")
        elif piece in _PAIRS.values():
            closers.pop()
        elif not closers and parts_at(text[left - 1 : left], piece, text[right : right + 2]):
            yield text[start:left].strip()
            start = right
    if closers:
        raise UsageError(f"`{text}` lacks a closing {closers[-1]}")
    yield text[start:].strip()


def _ends_word(before: str, piece: str, after: str) -> bool:
    joins = before in (",", "=") or after[:1] in (",", "=", "(")
    return piece.isspace() and (after == "--" or not joins)


def words(line: str) -> list[str]:
    """Split at spaces, keeping `Quota(1, p7=5)` and `rate = 1, 2` whole."""
    # Word processors and chat programs turn "--" into a dash.
    return [re.sub("^[–—]-?", "--", word) for word in _split(line, _ends_word) if word]


def items(word: str) -> list[str]:
    """Split at commas, keeping `Quota(1, p7=5)` whole."""
    return [item for item in _split(word, lambda _, piece, __: piece == ",") if item]


def unquoted(word: str) -> str:
    word = word.strip()
    return word[1:-1] if len(word) > 1 and word[0] in "'\"" and _PIECE.fullmatch(word) else word
