"""Finds what a program calls one of its locks, queues or pools."""

from collections.abc import Callable, Iterable, Iterator
from ctypes import py_object, pythonapi
from functools import partial
from gc import get_referents
from inspect import CO_OPTIMIZED
from itertools import chain, islice, takewhile
from sys import _getframe, getrefcount
from types import FrameType, FunctionType, ModuleType
from typing import Any
from weakref import ref

from ..trace.places import PLUMBING, describe_place, is_users

FRAMES, ITEMS = 4, 64  # that are looked through
_OURS = 3  # references to a frame's variables: its own, ours, and the count's


def callers() -> list[FrameType]:
    """Return the program's innermost frames."""
    return [*islice(_programs(_getframe(1)), FRAMES)]


class PastFrame:
    """What a frame's variables hold now, kept for their names. It keeps none of that alive."""

    f_trace = None

    def __init__(self, frame: FrameType, thread: Any) -> None:
        self.f_code, self.f_globals = frame.f_code, frame.f_globals
        self.recall = _weakly(locals_of(frame), thread, depth=2)

    @property
    def f_locals(self) -> Any:
        return self.recall()


def arguments_of(thread: Any) -> list[Any]:
    """Return what a thread was given. It lets go of that as its function ends."""
    return [*getattr(thread, "_args", ()), *getattr(thread, "_kwargs", {}).values()]


def _argument_at(thread: Any, address: int) -> Any:
    return next((each for each in arguments_of(thread) if id(each) == address), None)


def _weakly(value: Any, thread: Any, depth: int) -> Callable[[], Any]:
    """Return what gives a value back while it lives.

    A container has no weak references. It is found among the thread's arguments, or else copied.
    """
    kind = type(value)
    if kind.__weakrefoffset__:
        return ref(value)
    if _argument_at(thread, id(value)) is not None:
        return partial(_argument_at, thread, id(value))
    if not depth or kind not in (list, tuple, dict):
        return type(None)
    items = islice(value.items() if kind is dict else enumerate(value), ITEMS)
    parts = {
        key: _weakly(each, thread, depth - 1) for key, each in items if type(key) in (int, str)
    }
    return lambda: {key: part() for key, part in parts.items()}


def _programs(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        if not frame.f_code.co_filename.startswith(PLUMBING):
            yield frame
        frame = frame.f_back


def where(frame: FrameType | None = None) -> str:
    """Return the user's own innermost line, or else the program's."""
    places = [(each.f_code.co_filename, each.f_lineno) for each in _programs(frame or _getframe(1))]
    places.sort(key=lambda place: not is_users(place[0]))
    return describe_place(places[0]) if places else "at its start"


def library_at_work() -> str | None:
    """Return the module of the calling code, if that is a library's or serves another module."""
    frames = [*_programs(_getframe(1))]
    users = [*takewhile(lambda frame: is_users(frame.f_code.co_filename), frames)]
    if not frames or (users and users[0].f_globals is users[-1].f_globals):
        return None
    return str(frames[0].f_globals.get("__name__"))


def name_for(thing: object, actor: Any, others: Iterable[FrameType] = ()) -> str | None:
    """Prefer a name that threads share, such as `forks[2]`, to one's own, such as `left`."""
    frames = _programs(_getframe(1))  # most names are in the first, so the rest is put off
    variables: list[tuple[str, Any, bool]] = []  # and whether each is a parameter
    as_parameter = None
    for frame in chain(others, islice(frames, 1), actor.started_by, islice(frames, FRAMES - 1)):
        code, scope = frame.f_code, frame.f_globals
        shared = {name: scope[name] for name in code.co_names if name in scope}
        local = locals_of(frame)
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        for own, names in ((), shared), (parameters, local):
            for name, value in names.items():
                if value is thing:
                    if name not in own:
                        return name
                    as_parameter = as_parameter or name
            variables += ((name, value, name in own) for name, value in names.items())
    # In `transfer(src, dst)`, one thread's `src` is another's `dst`. Neither names an account.
    kinds = [*{id(value): type(value) for _, value, is_own in variables if is_own}.values()]
    variables.sort(key=lambda each: each[2] and kinds.count(type(each[1])) > 1)
    for name, value, is_parameter in variables:
        if part := _part_of(thing, value):
            is_role = is_parameter and part[0] == "." and kinds.count(type(value)) > 1
            return (type(value).__name__ if name == "self" or is_role else name) + part
    return as_parameter


def locals_of(frame: FrameType) -> dict[str, Any]:
    """Return a frame's own variables, and leave the lives of their values as they were."""
    names = frame.f_locals
    copy = {} if names is frame.f_globals else dict(names)
    # Until Python 3.13, a function's frame keeps the dict that it has been asked for. It must stay
    # whole for a debugger or a program that holds it too.
    is_snapshot = type(names) is dict and frame.f_code.co_flags & CO_OPTIMIZED
    if is_snapshot and getrefcount(names) <= _OURS:
        if frame.f_trace is not None:  # or Python would copy to and from the dict as it traces
            pythonapi.PyFrame_LocalsToFast(py_object(frame), 0)
        names.clear()
    return copy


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
