"""Reads what the frames of a suspended thread or tasklet hold.

A frame in the middle of a call does not record the height of its stack, so that comes from the
bytecode. The arguments of a call may have moved on to the next frame, and must then not be read.
"""

import dis
import os
from collections.abc import Iterator
from contextvars import Context
from functools import lru_cache, partial
from gc import get_referents
from inspect import CO_GENERATOR, CO_OPTIMIZED, CO_VARARGS, CO_VARKEYWORDS
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MethodType
from typing import Any, NamedTuple

from ...host.patches import TOOL, role_of
from ...trace.places import PACKAGE, is_users
from ..watch import tracing
from ..watch.bytecode import FINAL, JUMPS, NULL, action_of, count_variables, depths_of, operands
from ..watch.footprints import lookup
from ..watch.layouts import compiled_base, is_ours


class Incomparable(Exception):
    """A state has a part that cannot be read. The text says what."""


class Spot(NamedTuple):
    """An instruction, as far as a frame that stands at it needs."""

    offset: int
    opname: str
    top: int  # the number of slots in use just before it
    arguments: int  # how many of those are a call's, with its function
    may_reraise: bool  # the exception that is being handled may be used, and cannot be read


def _paths(*names: str) -> tuple[str, ...]:
    return tuple(PACKAGE + name.replace("/", os.sep) for name in names)


# For instructions that call Python code and keep nothing of their own meanwhile: how many of their
# operands may have moved on.
_MOVED = {
    "FOR_ITER": 0, "SEND": 1, "BEFORE_WITH": 0, "WITH_EXCEPT_START": 0, "LIST_EXTEND": 0,
    "LOAD_ATTR": 1, "LOAD_METHOD": 1, "STORE_ATTR": 2, "BINARY_SUBSCR": 2, "STORE_SUBSCR": 3,
    "DELETE_ATTR": 1, "DELETE_SUBSCR": 2, "GET_ITER": 1, "TO_BOOL": 1,
}  # fmt: skip
_STORE_AN_ITEM = "__setitem__", "__hash__", "__eq__", "__index__"
# Compiled functions that keep nothing of their own while they call Python code.
_STATELESS = {
    "next", "any", "all", "exec", "getattr", "setattr", "hasattr", "len", "run", "send", "throw",
    "switch", "call_tracing",
}  # fmt: skip
# The scheduler's own files whose frames tell how far an operation has got. The others only lead to
# these or to the kernel, or may be compiled, and then have no frames.
_OPERATIONS = _paths("stdlib/", "sync/", "agents/", "kernel/awaitables")
_COMPILED = _paths(
    "stdlib/aio/", "sync/channel", "sync/locks", "sync/select", "agents/demand", "agents/lanes",
    "agents/mailbox", "agents/timer",
)  # fmt: skip
# These seem to be called by the user's code too, when only compiled code is in between.
_SEARCH = _paths("exploring/graph/", "exploring/watch/")
_SYNC = _paths("sync/")
_GATHERED = "the items that have been gathered from an iterator so far"
_OUTERMOST = {"SimulatedThread._run", "Build._call"}


@lru_cache(maxsize=4096)
def _spots(code: CodeType) -> dict[int, Spot]:
    """Return the spot for every offset at which a frame can stand."""
    instructions = [*dis.get_instructions(code)]
    depths, variables = depths_of(code, instructions), count_variables(code)
    reraises = "exc_info" in code.co_names or any(
        each.opname == "RAISE_VARARGS" and not each.arg for each in instructions
    )
    spots: dict[int, Spot] = {}
    start, spot, handling = 0, None, _in_handlers(code, instructions) if reraises else set()
    ends = [each.offset for each in instructions[1:]] + [len(code.co_code)]
    for each, end in zip(instructions, ends, strict=True):
        if each.opname == "EXTENDED_ARG":
            continue
        # Python 3.11 calls in two instructions, and either may be the one that does it.
        if not (spot and spot.opname == "PRECALL" and start <= spot.offset + 8):
            action = action_of(each) or ("", 0)
            arguments = action[1] if action[0].startswith("call") else 0
            top = variables + depths.get(each.offset, 0)
            spot = Spot(each.offset, each.opname, top, arguments, each.offset in handling)
        spots |= dict.fromkeys(range(start, end, 2), spot)
        start = end
    return spots


def _in_handlers(code: CodeType, instructions: list[dis.Instruction]) -> set[int]:
    """Return the offsets at which an exception is being handled."""
    index = {each.offset: number for number, each in enumerate(instructions)}
    entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    todo = [(each.offset, 0) for each in instructions if each.opname == "PUSH_EXC_INFO"]
    found: set[int] = set()
    for offset, depth in todo:  # which grows
        each = instructions[index[offset]]
        depth += (each.opname == "PUSH_EXC_INFO") - (each.opname == "POP_EXCEPT")
        if depth and offset not in found:
            found.add(offset)
            todo += [
                (entry.target, depth) for entry in entries if entry.start <= offset < entry.end
            ]
            todo += [(each.argval, depth)] * (each.opcode in JUMPS)
            if each.opname not in FINAL:
                todo.append((instructions[index[offset] + 1].offset, depth))
    return found


def frames_of(frame: FrameType | None) -> Iterator[tuple[FrameType, int, list[Any]]]:
    """Yield the frames that matter, innermost first, each with its place and what it holds.

    The place is negative if the instruction there has yet to begin.
    """
    is_paused = is_under_tool = False
    callee = frames_of.__code__  # that of the frame before
    while frame is not None and (code := frame.f_code).co_qualname not in _OUTERMOST:
        file, caller = code.co_filename, frame.f_back
        if not file.startswith(PACKAGE):
            is_under_tool = not is_users(file) and (is_under_tool or role_of(frame) == TOOL)
            spot = _spots(code)[frame.f_lasti]
            values = [] if is_under_tool else _held(frame, spot, is_paused, callee)
            yield frame, -1 - spot.offset if is_paused else spot.offset, values
        elif file.startswith(_SYNC) and _is_users_generator(callee):
            raise Incomparable(_GATHERED)
        elif file.startswith(_OPERATIONS) and not file.startswith(_COMPILED):
            yield frame, frame.f_lasti, operands(frame, range(count_variables(code)))
        elif not (file.startswith(_SEARCH) or _is_inner(caller)):
            yield frame, 0, operands(frame, range(_count_parameters(code)))
        is_paused, frame, callee = file == tracing.__file__, caller, code


def _is_users_generator(code: CodeType) -> bool:
    return bool(code.co_flags & CO_GENERATOR) and is_users(code.co_filename)


def _is_inner(caller: FrameType | None) -> bool:
    return caller is None or caller.f_code.co_filename.startswith(PACKAGE)


def _count_parameters(code: CodeType) -> int:
    starred = bool(code.co_flags & CO_VARARGS) + bool(code.co_flags & CO_VARKEYWORDS)
    return code.co_argcount + code.co_kwonlyargcount + starred


def _held(frame: FrameType, spot: Spot, is_paused: bool, callee: CodeType) -> list[Any]:
    if spot.may_reraise:
        raise Incomparable("an exception that is being handled")
    top = spot.top if is_paused else spot.top - _count_moved(frame, spot, callee)
    values = operands(frame, range(top))
    if spot.opname in ("FOR_ITER", "LIST_EXTEND") and not (is_paused or _is_plain(values[-1])):
        raise Incomparable(f"a loop over {type(values[-1]).__name__}")
    is_class_body = not frame.f_code.co_flags & CO_OPTIMIZED and frame.f_code.co_name != "<module>"
    return [*values, frame.f_locals] if is_class_body else values


def _count_moved(frame: FrameType, spot: Spot, callee: CodeType) -> int:
    """Return how many slots at the top of a frame's stack must not be read."""
    if not spot.arguments:
        if spot.opname == "STORE_ATTR" and callee.co_filename.startswith(PACKAGE):
            return 0  # a setter of ours may be compiled, and then only this frame has the value
        if spot.opname == "STORE_SUBSCR" and callee.co_name not in _STORE_AN_ITEM:
            raise Incomparable(_GATHERED)  # for a slice
        if spot.opname not in _MOVED:
            raise Incomparable("an operator that has called Python code")
        return _MOVED[spot.opname]
    first = spot.top - spot.arguments
    function, used = operands(frame, range(first, first + 1))[0], 1
    if function is NULL:
        function, used = operands(frame, range(first + 1, first + 2))[0], 2
    if _is_python(function):
        if spot.opname == "CALL_FUNCTION_EX" and not _begins_with(function, callee):
            raise Incomparable(_GATHERED)  # for the arguments
        return spot.arguments - used
    if spot.opname == "CALL_FUNCTION_EX":
        if type(getattr(function, "__self__", None)) is Context:  # as an event loop runs a handle
            return spot.arguments - used
        raise Incomparable("a call of compiled code with `*`")
    name = getattr(function, "__name__", type(function).__name__)
    if not _is_schedulers(function):
        arguments = operands(frame, range(first + used, spot.top))
        is_iterating = name in ("next", "any", "all")
        if name not in _STATELESS or (is_iterating and not all(map(_is_plain, arguments))):
            raise Incomparable(f"what `{name}` has gathered so far")
    return 0


def _is_python(function: Any) -> bool:
    """Say whether a call hands all its arguments to a frame of Python code."""
    kind = type(function)
    if kind in (MethodType, partial):
        return _is_python(function.__func__ if kind is MethodType else function.func)
    if not callable(function):  # while a method is called, its `self` is put in its place
        return True
    if isinstance(function, type):
        return compiled_base(function) is object
    return kind is FunctionType or type(lookup(kind, "__call__")) in (FunctionType, staticmethod)


def _begins_with(function: Any, code: CodeType) -> bool:
    """Say whether the code that a call of Python code has led to is the function's own."""
    kind = type(function)
    if kind in (MethodType, staticmethod, partial):
        return _begins_with(function.func if kind is partial else function.__func__, code)
    if kind is FunctionType:
        return function.__code__ is code
    starts = [lookup(kind, "__call__")]
    if isinstance(function, type):
        starts += lookup(function, "__new__"), lookup(function, "__init__")
    return any(
        _begins_with(each, code) for each in starts if type(each) in (FunctionType, staticmethod)
    )


def _is_schedulers(function: Any) -> bool:
    owner = getattr(function, "__objclass__", None)
    if owner is None and type(function) is BuiltinFunctionType:
        owner = type(function.__self__)
    module = str(getattr(function, "__module__", ""))
    return module.startswith("ipysched.") or (owner is not None and is_ours(owner))


def _is_plain(iterator: Any) -> bool:
    """Say whether an iterator keeps nothing half made while it calls Python code."""
    kind = type(iterator)
    if kind is zip:
        return False
    if kind not in (map, filter, enumerate):
        return kind.__module__ != "itertools"
    parts: Any = get_referents(iterator)
    if kind is map:
        parts = next(each for each in parts if type(each) is tuple)
    return (
        kind is not filter and (kind is enumerate or len(parts) == 1) and all(map(_is_plain, parts))
    )
