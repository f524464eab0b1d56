"""A scheduler that you can see: tasklets, channels and agents, in a notebook or a script."""

from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from threading import BrokenBarrierError
from typing import TYPE_CHECKING, Any

from . import stdlib as stdlib
from .dispatcher import Dispatcher
from .host.patches import unsimulated
from .kernel import clock as _clock
from .kernel.errors import ChannelClosed, Interrupt, LimitExceeded, TaskletExit, WouldBlock
from .kernel.limits import Limits
from .kernel.policy import Band, Policy
from .magics import live as live
from .policies.bands import Fifo, Quota, Shuffle, Strict
from .policies.mlfq import Mlfq
from .policies.ranks import EarliestDeadline, RateMonotonic, ShortestFirst
from .policies.shares import Fair, Lottery, Stride
from .run import Run
from .scheduler import Scheduler
from .sync.channel import Channel
from .tasklets import Tasklet, current_tasklet, now, schedule, sleep, spawn, stream, work

if TYPE_CHECKING:
    from .agents.agent import Agent, on
    from .agents.cooperation import Cooperation
    from .agents.limits import abort, drop, drop_oldest, redirect, transform
    from .agents.mailbox import Mailbox
    from .agents.states import State
    from .agents.timer import Timer
    from .comparing.compare import compare
    from .comparing.smallest import smallest
    from .exploring.choosing import choose
    from .exploring.explore import assert_no_schedule_fails, explore
    from .exploring.replay import ReplayDiverged
    from .load.arrivals import arrivals
    from .load.levels import record
    from .load.periodic import periodic
    from .sync.barrier import Barrier
    from .sync.condition import Condition
    from .sync.container import Container
    from .sync.event import Event
    from .sync.locks import Lock, RLock, Semaphore
    from .sync.rwlock import RWLock
    from .sync.scopes import TaskGroup, timeout
    from .sync.select import select
    from .sync.store import Store
    from .trials.trial import NotRepeatable

__version__ = "0.3.0"

# False after an editable install, or one with no C compiler. It is not in `__all__`, so that
# `import *` and the magics leave a variable of that name alone.
compiled: bool = _clock.__file__.endswith(tuple(EXTENSION_SUFFIXES))

# Most models need few of these, so each module is imported when one of its names is asked for.
# No module or folder beside this file may have one of these names: importing it would replace
# the function. That is why the folders are `comparing` and `exploring`.
_ON_FIRST_USE = {
    ".agents.agent": "Agent on",
    ".agents.cooperation": "Cooperation",
    ".agents.limits": "abort drop drop_oldest redirect transform",
    ".agents.mailbox": "Mailbox",
    ".agents.states": "State",
    ".agents.timer": "Timer",
    ".comparing.compare": "compare",
    ".exploring.choosing": "choose",
    ".exploring.explore": "assert_no_schedule_fails explore",
    ".comparing.smallest": "smallest",
    ".trials.trial": "NotRepeatable",
    ".load.arrivals": "arrivals",
    ".load.levels": "record",
    ".load.periodic": "periodic",
    ".exploring.replay": "ReplayDiverged",
    ".sync.barrier": "Barrier",
    ".sync.condition": "Condition",
    ".sync.container": "Container",
    ".sync.store": "Store",
    ".sync.event": "Event",
    ".sync.locks": "Lock RLock Semaphore",
    ".sync.rwlock": "RWLock",
    ".sync.scopes": "TaskGroup timeout",
    ".sync.select": "select",
}

__all__ = [
    "Agent",
    "Band",
    "Barrier",
    "BrokenBarrierError",
    "Channel",
    "ChannelClosed",
    "Condition",
    "Container",
    "Cooperation",
    "Dispatcher",
    "EarliestDeadline",
    "Event",
    "Fair",
    "Fifo",
    "Interrupt",
    "LimitExceeded",
    "Limits",
    "Lock",
    "Lottery",
    "Mailbox",
    "Mlfq",
    "NotRepeatable",
    "Policy",
    "Quota",
    "RLock",
    "RWLock",
    "RateMonotonic",
    "ReplayDiverged",
    "Run",
    "Scheduler",
    "Semaphore",
    "ShortestFirst",
    "Shuffle",
    "State",
    "Store",
    "Strict",
    "Stride",
    "TaskGroup",
    "Tasklet",
    "TaskletExit",
    "Timer",
    "WouldBlock",
    "abort",
    "arrivals",
    "assert_no_schedule_fails",
    "choose",
    "compare",
    "current_tasklet",
    "drop",
    "drop_oldest",
    "explore",
    "now",
    "on",
    "periodic",
    "record",
    "redirect",
    "schedule",
    "select",
    "sleep",
    "smallest",
    "spawn",
    "stream",
    "timeout",
    "transform",
    "unsimulated",
    "work",
]


def __getattr__(name: str) -> Any:
    for module, names in _ON_FIRST_USE.items():
        if name in names.split():
            return globals().setdefault(name, getattr(import_module(module, __name__), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def load_ipython_extension(shell: Any) -> None:
    """Add the magics to a shell. `%load_ext ipysched` calls this."""
    from .magics.extension import extension_of

    extension_of(shell).load()


def unload_ipython_extension(shell: Any) -> None:
    """End the notebook's run and take the magics out. The definitions wait for the next load."""
    from .magics.extension import extension_of

    extension_of(shell).unload()
