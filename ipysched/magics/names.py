"""Which of the notebook's variables some code uses."""

import dis
import gc
import re
from collections.abc import Iterable
from types import CodeType, FunctionType
from typing import Any

from ..trace.places import with_inner
from .definitions import Definition

_READS = ("LOAD_GLOBAL", "LOAD_NAME")
_WRITES = ("STORE_GLOBAL", "STORE_NAME")


def codes_of(definitions: Iterable[Definition], *kinds: str) -> list[CodeType]:
    """Return the code of the definitions that are cells: of all, or of some kinds."""
    chosen = (each for each in definitions if not kinds or each.kind in kinds)
    return [each.body.code for each in chosen if each.body]


def _names(codes: Iterable[CodeType], operations: tuple[str, ...]) -> set[str]:
    steps = (step for code in with_inner(codes) for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname in operations}


def read_by(definitions: list[Definition]) -> set[str]:
    """Return the variables that the cells and the policies read themselves."""
    policies = " ".join(each.options.get("policy") or "" for each in definitions)
    return _names(codes_of(definitions), _READS) | set(re.findall(r"[^\W\d]\w*", policies))


def read_by_functions(namespace: dict[str, Any]) -> set[str]:
    """Return the variables that any of the notebook's functions and methods reads."""
    functions = (each for each in gc.get_referrers(namespace) if isinstance(each, FunctionType))
    return _names({each.__code__ for each in functions}, _READS)


def set_up_by(definitions: list[Definition]) -> set[str]:
    """Return the variables that a `%%setup` assigns to before it reads them."""
    first: dict[str, str] = {}
    for code in codes_of(definitions, "setup"):
        for step in dis.get_instructions(code):
            if step.opname in _READS + _WRITES:
                first.setdefault(step.argval, step.opname)
    return {name for name, operation in first.items() if operation in _WRITES}
