"""Stackless's wording for a wrong number of arguments, which programs and their tests match."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def counted(function: Function) -> Function:
    """Decorate a function or method, so that it words such errors as a C function does."""
    parameters = [*inspect.signature(function).parameters.values()]
    bound = int(bool(parameters) and parameters[0].name == "self")
    named = [each for each in parameters[bound:] if each.kind is each.POSITIONAL_OR_KEYWORD]
    least, most = sum(each.default is each.empty for each in named), len(named)
    unlimited = any(each.kind is each.VAR_POSITIONAL for each in parameters)

    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        given = len(args) + len(kwargs) - bound
        if given < least or (given > most and not unlimited):
            if most == 0:
                takes = "no arguments"
            elif least == most == 1 and not unlimited:
                takes = "exactly one argument"
            else:
                word, number = ("least", least) if given < least else ("most", most)
                takes = f"at {word} {number} argument{'s' * (number != 1)}"
            raise TypeError(f"{function.__name__}() takes {takes} ({given} given)")
        return function(*args, **kwargs)

    return cast(Function, checked)
