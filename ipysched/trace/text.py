"""Short, repeatable text for users' values.

Every message is recorded, and few are ever looked at. So `keep` only copies the start of a value,
as built-in data that `marshal` can pack, and `text_of` makes the text when it is wanted.
"""

import dataclasses
import re
import reprlib
from array import array
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

WIDTH = 60
ITEMS = 6  # that are shown of a list or a record
DEPTH = 2  # of the containers whose items are shown
ATOMS: frozenset[type] = frozenset({int, float, bool, type(None)})  # which need no `keep`
MADE = ...  # begins a kept tuple that stands for a text. Any items after the text fill its slots.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")

Keeper = Callable[[Any, int], object]


def brief(value: object) -> str:
    """Return a bounded `repr` with no address in it, whatever the value's own does."""
    return text_of(keep(value))


def keep(value: object, depth: int = DEPTH) -> object:
    """Return something small that never changes, and holds no object of the user's."""
    try:
        return (_BUILT_IN.get(type(value)) or _keeper(type(value)))(value, depth)  # type: ignore[arg-type]
    except Exception:
        return MADE, f"<{type(value).__name__}>"


def text_of(kept: object) -> str:
    """Return the text of what `keep` has returned."""
    try:
        text = repr(kept) if type(kept) in ATOMS else _KEPT.repr1(kept, DEPTH)
    except ValueError:  # a number with too many digits
        return f"<{type(kept).__name__}>"
    return text if len(text) <= WIDTH else text[: WIDTH - 1] + "…"


def texts_of(kept: list[object]) -> list[str]:
    """Do the same for many. Most are small numbers, or else one object again and again."""
    if {*map(type, kept)} <= ATOMS:
        with suppress(ValueError):
            if max(map(len, texts := [*map(repr, kept)]), default=0) <= WIDTH:
                return texts
    distinct = dict(zip(map(id, kept), kept, strict=True))
    known = dict(zip(distinct, map(text_of, distinct.values()), strict=True))
    return [*map(known.__getitem__, map(id, kept))]


def _keep_each(values: Any, depth: int) -> Any:
    """Return a few values themselves if they can be kept as they are, or else a list for them."""
    for value in values:
        if type(value) not in ATOMS and (type(value) is not str or len(value) > WIDTH):
            return [keep(each, depth - 1) if depth else None for each in values]
    return values


def _keep_dict(value: dict[Any, Any], depth: int) -> object:
    if len(value) > 2 * ITEMS or _keep_each(value, 0) is not value:
        return _in_words(value, depth)
    kept = _keep_each(values := value.values(), depth)
    return value.copy() if kept is values else dict(zip(value, kept, strict=True))


def _in_words(value: object, depth: int) -> object:
    return MADE, _LIVE.repr1(value, depth)[: 4 * WIDTH]


_BUILT_IN: dict[type, Keeper] = {
    **dict.fromkeys(ATOMS, lambda value, _: value),
    **dict.fromkeys((set, frozenset, deque, array), _in_words),
    str: lambda value, _: value if len(value) <= 2 * WIDTH else value[:WIDTH] + value[-WIDTH:],
    bytes: lambda value, _: value[:WIDTH],
    bytearray: lambda value, _: (MADE, repr(value[:WIDTH])),
    list: lambda value, depth: _keep_each(value[: ITEMS + 1], depth),
    tuple: lambda value, depth: tuple(_keep_each(value[: ITEMS + 1], depth)),
    dict: _keep_dict,
}


@lru_cache(maxsize=256)
def _keeper(kind: Any) -> Keeper:
    """Return the function that keeps the values of a class that is not built in."""
    name = kind.__name__.replace("{", "{{").replace("}", "}}")
    if fields := _fields_of(kind):
        shown = fields[:ITEMS]
        text = f"{name}({'={}, '.join(shown)}={{}}{', ...' * (shown != fields)})"
        return lambda value, depth: (
            MADE, text, *_keep_each([getattr(value, field) for field in shown], depth),
        )  # fmt: skip
    if all(hasattr(kind, each) for each in ("shape", "ndim", "__len__")):
        return partial(_keep_array, name)
    # The `repr` of a future or a task is slow to make, and differs from run to run.
    if kind.__repr__ is object.__repr__ or hasattr(kind, "add_done_callback"):
        bare = MADE, str(kind.__name__)
        return lambda value, _: bare
    return lambda value, _: (MADE, f"{value!r:.{4 * WIDTH}}")


def _keep_array(name: str, value: Any, depth: int) -> object:
    """The `repr` of an array or a table takes as long as a thousand messages."""
    if value.ndim != 1 or not hasattr(value, "tolist"):
        return MADE, f"{name.format()}(shape={tuple(value.shape)})"
    start = _keep_each(value[:ITEMS].tolist(), depth)
    slots = ", ".join(["{}"] * len(start) + ["..."] * (len(value) > ITEMS))
    return MADE, f"{name}([{slots}])", *start


def _fields_of(kind: Any) -> tuple[str, ...] | None:
    generated = hasattr(kind.__repr__, "__wrapped__")  # and not written by hand
    if dataclasses.is_dataclass(kind) and generated:
        return tuple(field.name for field in dataclasses.fields(kind) if field.repr)
    return getattr(kind, "_fields", None) if issubclass(kind, tuple) else None


class _Kept(reprlib.Repr):
    """Writes what has been kept."""

    def repr_bytes(self, value: bytes, level: int) -> str:
        return repr(value)

    def repr_tuple(self, value: Any, level: int) -> str:
        if not value or value[0] is not MADE:
            return super().repr_tuple(value, level)
        _, text, *items = value
        if not items:
            return _ADDRESS.sub("", text)
        if level <= 0:
            return str(text.partition("(")[0].format()) + "(...)"
        return str(text.format(*(self.repr1(item, level - 1) for item in items)))


class _Live(reprlib.Repr):
    """Writes the containers of which no start can be copied."""

    def repr1(self, value: Any, level: int) -> str:
        if type(value) in (set, frozenset, deque, array, dict):
            return super().repr1(value, level)
        return _KEPT.repr1(keep(value, level), level)


_KEPT, _LIVE = _Kept(), _Live()
_KEPT.maxstring = WIDTH


def error_text(error: BaseException) -> str:
    """Return an exception's class and its message's first line, whatever its own `str` does."""
    try:
        line = _ADDRESS.sub("", str(error).strip().partition("\n")[0][:300])
    except Exception:
        line = ""
    return f"{type(error).__name__}: {line}" if line else type(error).__name__


def clock_text(time: float) -> str:
    """Return a time as people write it: 2.5, 3, 0.333333."""
    return f"{time:.6f}".rstrip("0").rstrip(".") if not 0 < time < 1e-4 else f"{time:.3g}"


def listing(names: Sequence[str], most: int = 5, total: int = 0) -> str:
    """Return "a", "a and b", or "a, b and 7 more". `total` counts those not given as well."""
    total = max(total, len(names))
    shown = [*names] if total <= most + 1 else [*names[:most]]
    shown += [f"{total - len(shown):,} more"] * (total > len(shown))
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
