"""Tells when a notebook runs a new version of a Stackless program, and ends the old one."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from typing import Any

from ..host.driver import KILL_TRIES
from ..kernel.errors import TaskletExit
from ..kernel.task import Task
from .channels import channel
from .inner import frames_of
from .ring import Ring


def channels_in(namespace: dict[str, Any]) -> Iterator[tuple[str, str, channel]]:
    """Yield each channel that a variable holds: the variable, a name to show, and the channel."""
    for name, value in [*namespace.items()]:
        if name.startswith("_"):
            continue
        if issubclass(type(value), channel):
            yield name, name, value
        elif type(value) is list and value and issubclass(type(value[0]), channel):
            for index, each in enumerate(value):
                if issubclass(type(each), channel):
                    yield name, f"{name}{index}", each


class Program:
    """The tasklets that one cell made and that outlive it, and the variables that they rest on."""

    def __init__(self, tasks: list[Task]) -> None:
        self.tasks = tasks
        self.variables: dict[str, object] = {}

    def review(self, namespace: dict[str, Any]) -> None:
        """Note the functions or classes that its tasklets run, and the channels they wait on."""
        self.tasks = [task for task in self.tasks if not task.ended]
        awaited = {task.waiting.owner for task in self.tasks if task.waiting is not None}
        names = {name for name, _, each in channels_in(namespace) if each._inner_ in awaited}
        for name in {*names, *map(_outermost_name, self.tasks)} & namespace.keys():
            self.variables.setdefault(name, namespace[name])

    def is_superseded(self, namespace: dict[str, Any]) -> bool:
        """Say whether one of those variables has been given to something else."""
        return any(namespace.get(name, old) is not old for name, old in self.variables.items())


def _outermost_name(task: Task) -> str:
    if task.call is not None:
        name: str = getattr(task.call[0], "__qualname__", "")
    else:
        frames = frames_of(task.stackless_tasklet) if task.stackless_tasklet is not None else []
        name = frames[-1].f_code.co_qualname if frames else ""
    return name.partition(".")[0]


def end(ring: Ring, tasks: list[Task]) -> None:
    """Kill some tasklets in silence, and let no other run meanwhile."""
    band, doomed = ring.main.band, {*tasks}
    spared = [job for job in band if job not in doomed]
    for job in spared:
        band.remove(job)
    for task in tasks:  # all at once, so that none goes on when another has ended
        task.interrupt(TaskletExit())
    with redirect_stdout(io.StringIO()):
        for task in tasks * KILL_TRIES:
            if not task.ended and task.stackless_tasklet is not None:
                with suppress(Exception):
                    task.stackless_tasklet.kill()
    for job in reversed(spared):
        band.appendleft(job)
