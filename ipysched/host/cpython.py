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
_type_modified = ctypes.PYFUNCTYPE(None, c_void_p)(("PyType_Modified", _api))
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


def set_method(kind: type, name: str, method: object) -> None:
    """Set an attribute of a built-in type. The caller keeps the old one alive."""
    gc.get_referents(vars(kind))[0][name] = method
    _type_modified(id(kind))
