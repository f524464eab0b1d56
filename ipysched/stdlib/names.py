"""Finds what a program calls one of its locks, queues or pools."""

from collections.abc import Iterable, Iterator
from gc import get_referents
from itertools import islice
from math import inf
from sys import _getframe
from types import FrameType, FunctionType, ModuleType
from typing import Any

from ..trace.places import PLUMBING, describe_place, is_users

FRAMES, ITEMS = 4, 64  # that are looked through


def callers(frame: FrameType | None = None, most: float = FRAMES) -> list[FrameType]:
    """Return the program's innermost frames, on this stack or on a frame's."""
    frames: list[FrameType] = []
    frame = frame or _getframe(1)
    while frame is not None and len(frames) < most:
        if not frame.f_code.co_filename.startswith(PLUMBING):
            frames.append(frame)
        frame = frame.f_back
    return frames


def where(frame: FrameType | None = None) -> str:
    """Return the user's own innermost line, or else the program's."""
    places = [(each.f_code.co_filename, each.f_lineno) for each in callers(frame, inf)]
    places.sort(key=lambda place: not is_users(place[0]))
    return describe_place(places[0]) if places else "at its start"


def name_for(thing: object, actor: Any, others: Iterable[FrameType] = ()) -> str | None:
    """Prefer a name that threads share, such as `forks[2]`, to one's own, such as `left`."""
    frames = callers()
    variables = [*_variables([*others, *frames[:1], *actor.started_by, *frames[1:]])]
    found = [(own, name) for own, name, value in variables if value is thing]
    if found and not min(found, key=lambda each: each[0])[0]:
        return next(name for own, name in found if not own)
    for _, name, value in variables:
        if part := _part_of(thing, value):
            return (type(value).__name__ if name == "self" else name) + part
    return found[0][1] if found else None


def _variables(frames: list[FrameType]) -> Iterator[tuple[bool, str, Any]]:
    """Yield each one's name and value, after whether it is only a parameter."""
    for frame in frames:
        code, scope = frame.f_code, frame.f_globals
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        yield from ((False, name, scope[name]) for name in code.co_names if name in scope)
        if (local := frame.f_locals) is not scope:
            yield from ((name in parameters, name, value) for name, value in local.items())


def _part_of(thing: object, whole: Any) -> str | None:
    items: Any
    if type(whole) in (list, tuple, dict):
        items, form = whole.items() if type(whole) is dict else enumerate(whole), "[{!r}]"
    elif issubclass(type(whole), (ModuleType, FunctionType)) or not type(whole).__dictoffset__:
        return None
    elif not any(part is thing or type(part) is dict for part in get_referents(whole)):
        return None  # an object is slower for good, once it has been asked for its `__dict__`
    else:
        try:
            items, form = object.__getattribute__(whole, "__dict__").items(), ".{}"
        except AttributeError:
            return None
    for key, value in islice(items, ITEMS):
        if value is thing and type(key) in (int, str):
            return form.format(key)
    return None
