"""Real threads of the program's, for which a simulated one may be waiting."""

import threading
from collections.abc import Callable
from time import monotonic, sleep
from typing import Any

from ..host.patches import TOOL, role_of

PATIENCE = 2.0  # real seconds that they get, when nothing in the run can go on
NAP = 0.002


def threads() -> list[Any]:
    others = set(threading.enumerate()) - {threading.main_thread(), threading.current_thread()}
    return [each for each in others if "_simulated" not in vars(each)]


def have_work() -> bool:
    """Say whether a pool of processes has calls in hand."""
    return any(getattr(thread, "pending_work_items", None) for thread in threads())


def exist() -> bool:
    """Say whether a real thread is alive that is not a tool's."""
    doers = (getattr(thread, "_target", None) or type(thread) for thread in threads())
    modules = {getattr(doer, "__module__", None) for doer in doers} - {"threading"}
    return any(role_of(module) != TOOL for module in modules)


def give_time(is_over: Callable[[], object]) -> None:
    """Really wait until something is over, for as long as one of them may yet see to that."""
    until = monotonic() + PATIENCE
    while not is_over() and (have_work() or (monotonic() < until and exist())):
        sleep(NAP)
