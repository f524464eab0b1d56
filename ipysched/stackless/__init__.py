"""Stackless Python's API, on ipysched's scheduler. `install()` makes it `import stackless`."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from ..kernel.errors import TaskletExit
from .channels import channel
from .notebook import install, join_run, recent_run, uninstall
from .scheduling import (
    atomic,
    enable_softswitch,
    get_channel_callback,
    get_schedule_callback,
    get_thread_info,
    getcurrent,
    getcurrentid,
    getmain,
    getruncount,
    run,
    schedule,
    schedule_remove,
    set_channel_callback,
    set_error_handler,
    set_schedule_callback,
    switch_trap,
    thread_ids,
)
from .tasklets import tasklet

__all__ = [
    "TaskletExit",
    "atomic",
    "channel",
    "enable_softswitch",
    "get_channel_callback",
    "get_schedule_callback",
    "get_thread_info",
    "getcurrent",
    "getcurrentid",
    "getmain",
    "getruncount",
    "install",
    "join_run",
    "recent_run",
    "run",
    "schedule",
    "schedule_remove",
    "set_channel_callback",
    "set_error_handler",
    "set_schedule_callback",
    "stackless",
    "switch_trap",
    "tasklet",
    "uninstall",
]


class _Module(ModuleType):
    """These attributes are worked out at each use."""

    current = property(lambda self: getcurrent())
    main = property(lambda self: getmain())
    runcount = property(lambda self: getruncount())
    threads = property(lambda self: thread_ids())

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (__name__,)


stackless = sys.modules[__name__]
stackless.__class__ = _Module
