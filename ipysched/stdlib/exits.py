"""Under `ipysched explore`, each run of a script has `atexit` functions of its own."""

import atexit
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from ..host.patches import simulate
from ..kernel import api
from ..kernel.engine import Engine, here
from ..kernel.sites import callers_frame
from .threads import is_for_import
from .waiting import wait, watch_of
from .world import world_of

_functions: WeakKeyDictionary[Engine, list[partial[Any]]] = WeakKeyDictionary()


def collect_exit_functions() -> list[partial[Any]]:
    """Return a list, to which `atexit.register` adds for the rest of the present run."""
    return _functions.setdefault(here.engine, [])


def await_other_threads() -> None:
    """Wait for all but the daemons, as Python does before it calls those functions."""
    engine = here.engine
    me = engine.current
    while other := next(
        (each for each in engine.roster.tasks if each.weight and each is not me), None
    ):
        wait(world_of(engine), api.end_of(other), None)
        if watch := watch_of(engine):
            watch.observer.join(me, other)


@simulate(atexit, "register")
def register(
    engine: Engine, real: Any, function: Callable[..., Any], /, *args: Any, **options: Any
) -> Any:
    # What a library registers only once must outlast the run.
    is_once = is_for_import() or callers_frame().f_globals.get("__name__") == "weakref"
    if engine not in _functions or is_once or not callable(function):
        return real(function, *args, **options)
    _functions[engine].append(partial(function, *args, **options))
    return function


@simulate(atexit, "unregister")
def unregister(engine: Engine, real: Any, function: Any, /) -> None:
    own = _functions.get(engine, [])
    own[:] = [each for each in own if each.func != function]
    real(function)
