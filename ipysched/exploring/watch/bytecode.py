"""Which instructions can touch shared state, and how to read their operands from a frame.

Python shows a tracer no operands. But the depth of the stack at each instruction is fixed, so it
is worked out once for each function, and the operands are read from the frame's memory.
"""

import ctypes
import dis
import sys
from _ctypes import PyObj_FromPtr
from functools import lru_cache
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import CodeType, FrameType
from typing import Any, NamedTuple
from zlib import crc32

KNOWN = sys.implementation.name == "cpython" and sys.version_info < (3, 15)
NULL: Any = object()  # an empty slot
_SITES = 2**21 - 1  # so that a token holds one in three bytes
_WORD = ctypes.sizeof(ctypes.c_void_p)
_memory = ctypes.cast(_WORD, ctypes.POINTER(ctypes.c_size_t))  # index i is at word i + 1
_FRAME = object.__basicsize__ // _WORD  # the index of `f_frame`, which follows `f_back`


class Instruction(NamedTuple):
    action: str  # a method of `Footprints`, or "loop" or "leave"
    name: Any  # of the variable or attribute
    slots: range  # of its operands, among the frame's locals and stack
    opname: str
    site: int  # a checksum of where it is, which is the same in every process, and never 0
    loop: str  # if it goes back to the top of a loop, which kind: "for", "while" or "endless"


# These touch only the frame itself. Whatever is in neither table could touch anything.
_PRIVATE = (
    "LOAD_FAST", "STORE_FAST", "DELETE_FAST", "LOAD_CONST", "LOAD_SMALL_INT", "LOAD_CLOSURE",
    "LOAD_ASSERTION_ERROR", "LOAD_COMMON_CONSTANT", "LOAD_BUILD_CLASS", "LOAD_LOCALS",
    "LOAD_SPECIAL", "POP_TOP", "POP_ITER", "POP_EXCEPT", "PUSH_", "COPY", "SWAP", "NOP",
    "NOT_TAKEN", "RESUME", "EXTENDED_ARG", "KW_NAMES", "MAKE_", "SET_FUNCTION_ATTRIBUTE", "IS_OP",
    "BUILD_TUPLE", "BUILD_LIST", "BUILD_STRING", "BUILD_SLICE", "BUILD_CONST_KEY_MAP",
    "LIST_APPEND", "LIST_TO_TUPLE", "JUMP_FORWARD", "JUMP_BACKWARD_NO_INTERRUPT", "END_FOR",
    "END_SEND", "RETURN_GENERATOR", "RERAISE", "CHECK_EXC_MATCH",
)  # fmt: skip
# By action, the instructions and how many operands each has.
_ACTIONS = {
    "load_global": {"LOAD_GLOBAL": 0},
    "store_global": {"STORE_GLOBAL": 0},
    "load_name": {"LOAD_NAME": 0},
    "store_name": {"STORE_NAME": 0},
    "load_cell": {"LOAD_DEREF": 0},
    "store_cell": {"STORE_DEREF": 0, "DELETE_DEREF": 0},
    "load_attribute": {"LOAD_ATTR": 1, "LOAD_METHOD": 1},
    "store_attribute": {"STORE_ATTR": 1},
    "load_item": {"BINARY_SUBSCR": 2},
    "store_item": {"STORE_SUBSCR": 2},
    "delete_item": {"DELETE_SUBSCR": 2},
    "contains": {"CONTAINS_OP": 2},
    "advance": {"FOR_ITER": 1},
    "enter": {"BEFORE_WITH": 1},
    "throw": {"RAISE_VARARGS": 0},
    "leave": {"RETURN_VALUE": 1, "RETURN_CONST": 0, "YIELD_VALUE": 1},
    "loop": {"JUMP_BACKWARD": 0},
    "test": {"TO_BOOL": 1, "UNARY_NOT": 1, "JUMP_IF_TRUE_OR_POP": 1, "JUMP_IF_FALSE_OR_POP": 1},
    "iterate": {"GET_ITER": 1},
    "unknown": {
        "DELETE_ATTR": 1, "STORE_SLICE": 4, "LOAD_SUPER_ATTR": 3, "GET_YIELD_FROM_ITER": 1,
        "GET_AWAITABLE": 1, "GET_AITER": 1, "GET_ANEXT": 1, "BEFORE_ASYNC_WITH": 1, "SEND": 2,
        "WITH_EXCEPT_START": 4, "CALL_INTRINSIC_1": 1, "IMPORT_FROM": 1, "IMPORT_NAME": 0,
    },
    "examine": {
        "BINARY_OP": 2, "COMPARE_OP": 2, "BINARY_SLICE": 3, "UNARY_NEGATIVE": 1,
        "UNARY_INVERT": 1, "FORMAT_VALUE": 1, "FORMAT_SIMPLE": 1, "FORMAT_WITH_SPEC": 2,
        "CONVERT_VALUE": 1, "UNPACK_SEQUENCE": 1, "UNPACK_EX": 1, "LIST_EXTEND": 1, "SET_ADD": 1,
        "SET_UPDATE": 1, "MAP_ADD": 2, "DICT_UPDATE": 1, "DICT_MERGE": 1, "BUILD_SET": 0,
        "BUILD_MAP": 0,
    },
}  # fmt: skip
_TABLE = {name: (action, n) for action, names in _ACTIONS.items() for name, n in names.items()}
FINAL = (
    "RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD",
    "JUMP_BACKWARD_NO_INTERRUPT",
)  # fmt: skip
# In Python 3.14, END_ASYNC_FOR names an earlier instruction too, but does not go there.
JUMPS = {code for code in dis.hasjrel if dis.opname[code] != "END_ASYNC_FOR"}
_WHOLE_STACK = sys.maxsize
_CALL = "PRECALL" if "PRECALL" in dis.opmap else "CALL"


def action_of(each: dis.Instruction) -> tuple[str, int] | None:
    """Return what an instruction does, and how many operands it has. None if that is private."""
    name, arg = each.opname, each.arg or 0
    if name in (_CALL, "CALL_KW"):
        return "call", arg + 2 + (name == "CALL_KW")
    if name == "CALL_FUNCTION_EX":
        return "call_unpacked", 4 if each.arg is None else 3 + (arg & 1)
    if name.startswith("POP_JUMP"):
        tests = "NONE" not in name and "TO_BOOL" not in dis.opmap
        if "BACKWARD" in name:
            return ("test_and_loop", 1) if tests else ("loop", 0)
        return ("test", 1) if tests else None
    if name == "CALL" or name.startswith(_PRIVATE) or each.argrepr == "INTRINSIC_LIST_TO_TUPLE":
        return None
    if name == "BINARY_OP" and each.argrepr.endswith(("=", "]")):
        return "update" if each.argrepr.endswith("=") else "load_item", 2
    action, operands = _TABLE.get(name, ("unknown", _WHOLE_STACK))
    counted = {"BUILD_SET": arg, "BUILD_MAP": 2 * arg, "RAISE_VARARGS": arg}
    return action, counted.get(name, operands + (name == "FORMAT_VALUE" and arg & 4 > 0))


def depths_of(code: CodeType, instructions: list[dis.Instruction]) -> dict[int, int]:
    """Return the depth of the stack before each instruction that can be reached."""
    index = {each.offset: number for number, each in enumerate(instructions)}
    resumed = code.co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)
    todo = [(0, int(bool(resumed) and sys.version_info < (3, 13)))]
    handlers = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    todo += [(each.target, each.depth + 1 + each.lasti) for each in handlers]
    depths: dict[int, int] = {}
    while todo:
        offset, depth = todo.pop()
        if offset in depths:
            if depths[offset] != depth:
                raise RuntimeError(f"ipysched cannot follow the bytecode of {code.co_qualname}")
            continue
        depths[offset], each = depth, instructions[index[offset]]
        if each.opcode in JUMPS:
            todo.append((each.argval, depth + dis.stack_effect(each.opcode, each.arg, jump=True)))
        if each.opname not in FINAL:
            effect = dis.stack_effect(each.opcode, each.arg, jump=False)
            todo.append((instructions[index[offset] + 1].offset, depth + effect))
    return depths


def count_variables(code: CodeType) -> int:
    """Return how many of a frame's slots come before its stack."""
    return len({*code.co_varnames, *code.co_cellvars}) + len(code.co_freevars)


def _kind_of_loop(jump: dis.Instruction, instructions: list[dis.Instruction]) -> str:
    top = jump.argval
    last = max(
        each.offset for each in instructions if "BACKWARD" in each.opname and each.argval == top
    )
    body = [each for each in instructions if top <= each.offset <= last]
    if any(each.opname in ("FOR_ITER", "GET_ANEXT") for each in body[:2]):
        return "for"
    for each in body:
        jumps_out = each.opcode in JUMPS and not top <= each.argval <= last
        if jumps_out or each.opname in ("RETURN_VALUE", "RETURN_CONST"):
            return "while"
    return "endless" if body[-1].opname == "JUMP_BACKWARD" else "while"


@lru_cache(maxsize=8192)
def loops_of(code: CodeType) -> list[tuple[str, range]]:
    """Return the kind of each loop, and the offsets that it covers."""
    instructions = [*dis.get_instructions(code)]
    return [
        (_kind_of_loop(each, instructions), range(each.argval, each.offset + 1))
        for each in instructions
        if (action_of(each) or ("",))[0].endswith("loop")
    ]


@lru_cache(maxsize=8192)
def instructions_of(code: CodeType) -> dict[int, Instruction]:
    """Return those that matter, by the offset at which a tracer hears of them."""
    instructions = [*dis.get_instructions(code)]
    depths = depths_of(code, instructions)
    variables = count_variables(code)
    found, start = {}, None
    for each in instructions:
        start = each.offset if start is None else start
        if each.opname == "EXTENDED_ARG":
            continue
        if each.offset in depths and (action := action_of(each)):
            top = variables + depths[each.offset]
            slots = range(max(variables, top - action[1]), top)
            if action[0].endswith("_cell"):
                slots = range(each.arg or 0, (each.arg or 0) + 1)
            # Python 3.11 reports a long instruction at its prefix, and not again.
            offset = start if sys.version_info < (3, 12) else each.offset
            site = crc32(f"{code.co_qualname} {each.offset} {each.opname}".encode()) % _SITES + 1
            loop = _kind_of_loop(each, instructions) if action[0].endswith("loop") else ""
            found[offset] = Instruction(action[0], each.argval, slots, each.opname, site, loop)
        start = None
    return found


def _find_locals(marker: object) -> int:
    start = _memory[id(sys._getframe()) // _WORD + _FRAME] // _WORD - 1
    return [word & ~3 for word in _memory[start : start + 12]].index(id(marker))


_LOCALS = _find_locals(object()) - 1 if KNOWN else 0


def words_in(frame: FrameType, slots: range) -> list[int]:
    """Return the addresses in some slots of a frame. One that is empty has 3 or less."""
    start = _memory[id(frame) // _WORD + _FRAME] // _WORD + _LOCALS
    return _memory[start + slots.start : start + slots.stop]


def operands(frame: FrameType, slots: range) -> list[Any]:
    """Return what is in some slots of a frame. They must be in use, or Python will crash."""
    # From Python 3.14 the low bits are a tag, and 3 marks a number that is no object.
    return [
        NULL if word <= 3 else PyObj_FromPtr(word & ~3) if word & 3 != 3 else word >> 2
        for word in words_in(frame, slots)
    ]
