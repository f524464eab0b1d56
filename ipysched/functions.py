"""Checks the functions that users give to `spawn` and the like, and reads their names."""

import inspect
import sys
import warnings
from functools import partial
from types import CoroutineType, FrameType, FunctionType, MethodType
from typing import Any

from .trace.places import PACKAGE, describe_place
from .trace.text import brief

_YIELDS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_ASYNC = inspect.CO_COROUTINE
# The keywords that `spawn` keeps for itself, in the order of its parameters.
KEPT = (
    "name", "priority", "at", "daemon", "dispatcher", "estimate", "deadline", "tickets", "affinity",
)  # fmt: skip


def read_code(function: Any, code: Any) -> tuple[bool, int]:
    """Return whether a tasklet's code is async, and up to which position a parameter is `KEPT`."""
    check_tasklet(function)
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    last = max((place for place, name in enumerate(parameters, 1) if name in KEPT), default=0)
    return bool(code.co_flags & _ASYNC), last if last <= code.co_argcount else sys.maxsize


def check_kept(caller: str, function: Any, positions: int, kept: dict[str, Any]) -> None:
    """Speak up where a function has a parameter whose keyword its caller keeps for itself.

    So many arguments go by position. `kept` has the caller's keywords, with None if not given.
    """
    preset: dict[str, Any] = {}
    if isinstance(function, partial):
        positions += len(function.args)
        function, preset = function.func, function.keywords
    if isinstance(function, MethodType):
        function, positions = function.__func__, positions + 1
    if not isinstance(function, FunctionType):
        return
    code = function.__code__
    ordinary, named = code.co_varnames[: code.co_argcount], code.co_varnames[code.co_argcount :]
    defaults = dict(zip(ordinary[::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults |= function.__kwdefaults__ or {}
    for name in ordinary[positions:] + named[: code.co_kwonlyargcount]:
        if name not in kept or name in preset:
            continue
        # A default that is the very value, as in `lambda name=name: …`, is no surprise.
        if name in defaults and (kept[name] is None or kept[name] is defaults[name]):
            continue
        who = function_name(function)
        clash = f"{caller} keeps {name}= for itself"
        remedy = f"pass it by position, or as in {caller}(functools.partial({who}, {name}=…))"
        if name not in defaults:
            raise TypeError(f"{who} needs the argument {name!r}, but {clash}: {remedy}")
        _warn(f"{who} gets its default for {name!r}, because {clash}: {remedy}")


def _warn(text: str) -> None:
    """Warn at the line that called the package, however many of its frames lie between."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, stacklevel=level)


def function_name(function: Any) -> str:
    name = getattr(function, "__name__", None)
    if name is not None:
        return "lambda" if name == "<lambda>" else str(name)
    if isinstance(function, partial):
        return function_name(function.func)
    return type(function).__name__


def code_of(function: Any, what: str) -> Any:
    """Return the code that calling something runs, if that can be told. Refuse any other thing."""
    if type(function) is CoroutineType:
        return function.cr_code
    if not callable(function):
        raise TypeError(
            f"{what} needs a function, not {brief(function)}: pass the function without calling it"
        )
    return getattr(getattr(function, "func", function), "__code__", None)


def check_tasklet(function: Any) -> None:
    """Refuse now what `spawn` would refuse later."""
    code = code_of(function, "a tasklet")
    if code is not None and code.co_flags & _YIELDS:
        raise _not_plain(function, "a tasklet")


def check_plain(function: Any, what: str) -> None:
    """Refuse what is not a function, or would return at once without running its body."""
    code = code_of(function, what)
    if code is not None and code.co_flags & (_YIELDS | _ASYNC):
        raise _not_plain(function, what)


def _not_plain(function: Any, what: str) -> TypeError:
    code = code_of(function, what)
    place = describe_place((code.co_filename, code.co_firstlineno))
    return TypeError(
        f"{function_name(function)} uses `yield`{'' if what == 'a tasklet' else ' or `async`'}, "
        f"which {what} cannot ({place}): call sleep(), work() and the rest directly"
    )
