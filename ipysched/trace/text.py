"""Short, repeatable text for users' values."""

import dataclasses
import re
import reprlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

WIDTH = 60
FIELDS = 6  # that are shown of a record
ATOMS = frozenset({int, float, type(None)})  # small and unchanging, so the trace keeps them as is
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Text(str):
    """A value's text, made already."""


class _Record(NamedTuple):
    """What a dataclass or a named tuple held."""

    kind: str
    names: tuple[str, ...]
    values: list[Any]


def _fields_of(kind: Any) -> tuple[str, ...] | None:
    generated = hasattr(kind.__repr__, "__wrapped__")  # and not written by hand
    if dataclasses.is_dataclass(kind) and generated:
        return tuple(field.name for field in dataclasses.fields(kind) if field.repr)
    return getattr(kind, "_fields", None) if issubclass(kind, tuple) else None


def _has_repr(kind: type) -> bool:
    return any("__repr__" in vars(base) for base in kind.__mro__[:-1])


class _Brief(reprlib.Repr):
    """Looks only at the start of a large value, also inside a record."""

    def repr_bytes(self, value: bytes, level: int) -> str:
        return repr(value[:WIDTH])

    repr_bytearray = repr_bytes

    def repr_instance(self, value: Any, level: int) -> str:
        kind: Any = type(value)
        if (names := _fields_of(kind)) is not None:
            values = [getattr(value, name) for name in names[:FIELDS]]
            return self._record(_Record(kind.__name__, names, values), level)
        if not _has_repr(kind):
            return str(kind.__name__)
        return _ADDRESS.sub("", repr(value)[: 4 * WIDTH])

    def _record(self, record: _Record, level: int) -> str:
        shown = zip(record.names, record.values if level > 0 else (), strict=False)
        parts = [f"{name}={self.repr1(value, level - 1)}" for name, value in shown]
        return f"{record.kind}({', '.join(parts + ['...'] * (len(parts) < len(record.names)))})"

    def repr1(self, value: Any, level: int) -> str:
        """`reprlib` goes by a class's name, which a class of the user's may share."""
        if type(value) is _Record:
            return self._record(value, level)
        return str(value) if type(value) is Text else super().repr1(value, level)


_brief = _Brief()
_brief.maxlevel, _brief.maxstring = 2, WIDTH


def brief(value: object) -> str:
    """Return a bounded `repr` with no address in it, whatever the value's own does."""
    try:
        text = repr(value) if type(value) in (int, float) else _brief.repr(value)
    except Exception:
        return f"<{type(value).__name__}>"
    return text if len(text) <= WIDTH else text[: WIDTH - 1] + "…"


def keep(value: object) -> object:
    """Return something small that never changes, and has the `brief` that a value has now.

    It is called for every message, so it puts off making the text wherever it can.
    """
    return _keeper(type(value))(value)  # type: ignore[arg-type]


def _is_flat(values: Any) -> bool:
    for value in values:
        if type(value) not in ATOMS and (type(value) is not str or len(value) > WIDTH):
            return False
    return True


def _in_words(value: object) -> object:
    return Text(brief(value))


@lru_cache(maxsize=256)
def _keeper(kind: type) -> Callable[[Any], object]:
    if kind is str:
        return lambda value: value if len(value) <= WIDTH else _in_words(value)
    if kind is tuple:
        return lambda value: value if len(value) <= FIELDS and _is_flat(value) else _in_words(value)
    if (names := _fields_of(kind)) is not None:

        def record(value: object) -> object:
            values = [getattr(value, name, ...) for name in names[:FIELDS]]
            return _Record(kind.__name__, names, values) if _is_flat(values) else _in_words(value)

        return record
    name = Text(kind.__name__)
    return _in_words if _has_repr(kind) else lambda value: name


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
