"""Changes built-in functions and types in place, which Python has no words for.

A program takes `time.sleep`, or makes a lock, long before a run begins, and keeps it in a global,
an attribute or a default argument. Only a change to the object itself reaches all of those.
"""

import ctypes
import gc
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_void_p, py_object
from functools import cache
from types import BuiltinFunctionType, ModuleType
from typing import Any

_api = ctypes.pythonapi
_new_function = ctypes.PYFUNCTYPE(py_object, *[c_void_p] * 3)(("PyCFunction_NewEx", _api))
_modified = ctypes.PYFUNCTYPE(None, py_object)(("PyType_Modified", _api))
IMMUTABLE = 1 << 8  # among a type's flags
_SHARED = 1 << 1  # and this: interpreters share the type, as they do `datetime` from Python 3.13
_FLAGS_AT = 19 * ctypes.sizeof(c_void_p)  # tp_flags, after the head of a type
_SETATTR_SLOT = 69  # Py_tp_setattro
_ANY_ARGUMENTS = 3  # METH_VARARGS | METH_KEYWORDS
_FOREVER: list[object] = []  # another thread may be in the middle of a call


class _Definition(ctypes.Structure):  # PyMethodDef
    _fields_ = (("name", c_char_p), ("call", c_void_p), ("flags", c_int), ("doc", c_char_p))


def _fields(function: Any) -> memoryview:
    """Return a built-in function's definition, `self`, module, weak references and vectorcall."""
    memory = (c_void_p * 5).from_address(id(function) + object.__basicsize__)
    fields = memoryview(memory).cast("B").cast("P")
    if type(function) is not BuiltinFunctionType or fields[1] != id(function.__self__):
        raise RuntimeError(f"ipysched does not know how this Python lays out {function!r}")
    return fields


@cache
def _twin(address: int) -> Any:
    return _new_function(*_fields(ctypes.cast(address, py_object).value)[:3])


def twin(function: Any) -> Any:
    """Return a copy of a module's built-in function, which no patch changes."""
    return _twin(id(function))


def redirection(function: Any, target: Callable[..., Any]) -> Callable[[bool], None]:
    """Return a switch that sends a built-in function's calls to `target`, or back."""
    # With a module as its `self`, it still prints and pickles as a plain function.
    callee = type("module", (ModuleType,), {"__call__": staticmethod(target)})(function.__module__)
    call = ctypes.cast(_api.PyObject_Call, c_void_p)
    definition = _Definition(function.__name__.encode(), call, _ANY_ARGUMENTS, None)
    _FOREVER.append((definition, callee))
    _api.Py_IncRef(py_object(callee))  # for the function
    fields, real = _fields(function), _fields(twin(function))
    states = (real[0], real[1], real[4]), (ctypes.addressof(definition), id(callee), 0)

    def switch(on: bool) -> None:
        fields[0], fields[1], fields[4] = states[on]  # no other thread runs in between

    return switch


@cache
def _flags(kind: type) -> ctypes.c_ulong:
    flags = ctypes.c_ulong.from_address(id(kind) + object.__basicsize__ + _FLAGS_AT)
    if flags.value != kind.__flags__:
        raise RuntimeError(f"ipysched does not know how this Python lays out {kind!r}")
    return flags


def set_method(kind: type, name: str, method: object) -> None:
    """Set an attribute of a built-in type."""
    if kind.__flags__ & _SHARED:  # `setattr` would write to a dict that such a type never reads
        gc.get_referents(vars(kind))[0][name] = method
        _modified(kind)
        return
    flags = _flags(kind)
    flags.value &= ~IMMUTABLE
    try:
        setattr(kind, name, method)
    finally:
        flags.value |= IMMUTABLE


def setter_of(kind: type) -> Callable[..., object]:
    """Return a built-in type's `__setattr__`, which deletes if it is given no value.

    Python refuses to call the method itself while another stands in for it.
    """
    slot = ctypes.PYFUNCTYPE(c_void_p, py_object, c_int)(("PyType_GetSlot", _api))
    setter = ctypes.PYFUNCTYPE(c_int, *[c_void_p] * 3)(slot(kind, _SETATTR_SLOT))
    return lambda owner, name, *value: setter(id(owner), id(name), id(*value) if value else None)
