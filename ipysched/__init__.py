"""A scheduler that you can see: tasklets, channels and agents, in a notebook or a script."""

from typing import Any

from .agents.agent import Agent, on
from .agents.cooperation import Cooperation
from .agents.limits import abort, drop, drop_oldest, redirect, transform
from .agents.mailbox import Mailbox
from .agents.states import State
from .agents.timer import Timer
from .core.calls import current_tasklet, now, schedule, sleep, spawn, stream, work
from .core.channel import Channel
from .core.dispatcher import Dispatcher
from .core.errors import ChannelClosed, LimitExceeded, TaskletExit, WouldBlock
from .core.limits import Limits
from .core.locks import Event, Lock, Semaphore
from .core.policies import (
    Band,
    EarliestDeadline,
    Fifo,
    Policy,
    Quota,
    ShortestFirst,
    Shuffle,
    Strict,
)
from .core.select import select
from .core.tasklet import Tasklet
from .run import Run
from .scheduler import Scheduler

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "Band",
    "Channel",
    "ChannelClosed",
    "Cooperation",
    "Dispatcher",
    "EarliestDeadline",
    "Event",
    "Fifo",
    "LimitExceeded",
    "Limits",
    "Lock",
    "Mailbox",
    "Policy",
    "Quota",
    "Run",
    "Scheduler",
    "Semaphore",
    "ShortestFirst",
    "Shuffle",
    "State",
    "Strict",
    "Tasklet",
    "TaskletExit",
    "Timer",
    "WouldBlock",
    "abort",
    "current_tasklet",
    "drop",
    "drop_oldest",
    "now",
    "on",
    "redirect",
    "schedule",
    "select",
    "sleep",
    "spawn",
    "stream",
    "transform",
    "work",
]


def load_ipython_extension(shell: Any) -> None:
    """Add the magics to a shell. `%load_ext ipysched` calls this."""
    from .magics.extension import extension_of

    extension_of(shell).load()


def unload_ipython_extension(shell: Any) -> None:
    """End the notebook's run and take the magics out. The definitions wait for the next load."""
    from .magics.extension import extension_of

    extension_of(shell).unload()
