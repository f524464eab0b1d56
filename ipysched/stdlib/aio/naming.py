"""Finds a name for one of asyncio's locks or queues, though the program has none for it."""

from collections.abc import Iterator
from itertools import islice
from sys import _getframe
from types import CoroutineType, FrameType
from typing import Any

from ...kernel.sites import BASES
from ...trace.places import PACKAGE, PLUMBING
from ..names import name_for

NEIGHBOURS = 16  # tasks whose variables are looked through


def name_of(thing: object, role: str, me: Any) -> str:
    """Return its variable's name, or else say what it is part of."""
    name = _variable(thing, me)
    if (name is not None and "._" not in name) or (call := _outermost_call()) is None:
        return name or role
    whole, function = call.f_locals.get("self"), call.f_code.co_qualname
    if function.startswith(("as_completed", "_AsCompleted")):
        return "as_completed"
    if whole is None or whole is thing:
        return name or role
    owner = _variable(whole, me) or type(whole).__name__
    return f"{owner}.join()" if function == "Queue.join" else f"{owner}'s {role}"


def _variable(thing: object, me: Any) -> str | None:
    """A task such as `queue.get()` has no variables, but the task that made it has."""
    body = getattr(me.external, "body", None)
    if type(body) is CoroutineType and body.cr_code.co_filename.startswith(PLUMBING):
        tasks = islice(reversed(me.external.scheduler.tasks.values()), NEIGHBOURS)
        return name_for(thing, me, [frame for task in tasks for frame in _frames(task.body)])
    return name_for(thing, me)


def _frames(body: Any) -> Iterator[FrameType]:
    while type(body) is CoroutineType and body.cr_frame is not None:
        if not body.cr_code.co_filename.startswith(PLUMBING):
            yield body.cr_frame
        body = body.cr_await


def _outermost_call() -> FrameType | None:
    """Return the frame of asyncio's by which the running code came here."""
    frame: FrameType | None = _getframe(1)
    found = None
    while frame is not None and id(frame.f_code) not in BASES:
        if not frame.f_code.co_filename.startswith(PLUMBING):
            break
        if not frame.f_code.co_filename.startswith(PACKAGE) and frame.f_code.co_name != "wait_for":
            found = frame
        frame = frame.f_back
    return found
