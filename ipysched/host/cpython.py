"""Changes built-in functions and types in place, which Python has no words for.

A program takes `time.sleep`, or makes a lock, long before a run begins, and keeps it in a global,
an attribute or a default argument. Only a change to the object itself reaches all of those.

A function is redirected by giving it a subclass as its type. Its definition stays as it was, so
another tool, such as time-machine, can still read that and put its own code there.
"""

import ctypes
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_void_p, py_object
from functools import cache
from types import BuiltinFunctionType
from typing import Any

_api = ctypes.pythonapi
_new_function = ctypes.PYFUNCTYPE(py_object, *[c_void_p] * 3)(("PyCFunction_NewEx", _api))
_modified = ctypes.PYFUNCTYPE(None, py_object)(("PyType_Modified", _api))
_WORD = ctypes.sizeof(c_void_p)
_FLAGS_AT = object.__basicsize__ + 19 * _WORD  # tp_flags, after the head of a type
# Among those flags. Interpreters share a type, as they do `datetime` from Python 3.13.
_SHARED, _IMMUTABLE, _SUBCLASSABLE = 1 << 1, 1 << 8, 1 << 10


def _fields(function: Any) -> Any:
    """Return the addresses of a built-in function's type, definition, `self` and module."""
    fields = (c_void_p * 4).from_address(id(function) + object.__basicsize__ - _WORD)
    if (fields[0], fields[2]) != (id(type(function)), id(function.__self__)):
        raise RuntimeError(f"ipysched does not know how this Python lays out {function!r}")
    return fields


@cache
def twin(function: Any) -> Any:
    """Return a copy of a built-in function, which no patch of ours changes."""
    return _new_function(*_fields(function)[1:])


def watch_code(function: Any) -> Callable[[], bool]:
    """Return a test of whether another tool has put its own code into a built-in function."""
    code = c_void_p.from_address(_fields(function)[1] + _WORD)
    own = code.value
    return lambda: code.value != own


@contextmanager
def _flipped(kind: type, flag: int) -> Iterator[None]:
    flags = ctypes.c_ulong.from_address(id(kind) + _FLAGS_AT)
    if flags.value != kind.__flags__:
        raise RuntimeError(f"ipysched does not know how this Python lays out {kind!r}")
    flags.value ^= flag
    try:
        yield
    finally:
        flags.value ^= flag


def redirection(function: Any, target: Callable[..., Any]) -> Callable[[bool], None]:
    """Return a switch that sends a built-in function's calls to `target`, or back."""
    members = {"__slots__": (), "__call__": staticmethod(target)}
    members |= {"__module__": function.__module__, "__doc__": function.__doc__}
    with _flipped(BuiltinFunctionType, _SUBCLASSABLE):
        redirected = type(str(BuiltinFunctionType.__name__), (BuiltinFunctionType,), members)
    for each in function, redirected:  # neither may ever be freed
        _api.Py_IncRef(py_object(each))
    fields = _fields(function)

    def switch(on: bool) -> None:
        fields[0] = id(redirected if on else BuiltinFunctionType)

    return switch


def set_method(kind: type, name: str, method: object) -> None:
    """Set an attribute of a built-in type."""
    if kind.__flags__ & _SHARED:  # `setattr` would write to a dict that such a type never reads
        gc.get_referents(vars(kind))[0][name] = method
        _modified(kind)
    else:
        with _flipped(kind, _IMMUTABLE):
            setattr(kind, name, method)


def raise_in_thread(ident: int, kind: type[BaseException]) -> None:
    """Have a thread raise an exception as soon as it runs Python code."""
    _api.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), py_object(kind))
