"""Short, repeatable text for users' values."""

import dataclasses
import re
import reprlib
from typing import Any

WIDTH = 60
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class _Brief(reprlib.Repr):
    """Looks only at the start of a large value, also inside a record."""

    def repr_bytes(self, value: bytes, level: int) -> str:
        return repr(value[:WIDTH])

    repr_bytearray = repr_bytes

    def repr_instance(self, value: Any, level: int) -> str:
        generated = hasattr(type(value).__repr__, "__wrapped__")  # and not written by hand
        if dataclasses.is_dataclass(value) and generated:
            names = [field.name for field in dataclasses.fields(value) if field.repr]
        elif isinstance(value, tuple) and hasattr(value, "_fields"):
            names = list(value._fields)
        elif not any("__repr__" in vars(kind) for kind in type(value).__mro__[:-1]):
            return type(value).__name__
        else:
            return _ADDRESS.sub("", repr(value)[: 4 * WIDTH])
        shown = names[:6] if level > 0 else []
        parts = [f"{name}={self.repr1(getattr(value, name), level - 1)}" for name in shown]
        return f"{type(value).__name__}({', '.join(parts + ['...'] * (shown != names))})"


_brief = _Brief()
_brief.maxlevel, _brief.maxstring = 2, WIDTH


def brief(value: object) -> str:
    """Return a bounded `repr` with no address in it, whatever the value's own does."""
    try:
        text = repr(value) if type(value) in (int, float) else _brief.repr(value)
    except Exception:
        return f"<{type(value).__name__}>"
    return text if len(text) <= WIDTH else text[: WIDTH - 1] + "…"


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
