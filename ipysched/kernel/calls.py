"""The functions that tasklets call."""

import sys
from collections.abc import Callable
from functools import partial
from random import Random
from types import FunctionType
from typing import Any

from ..trace import kinds
from ..trace.kinds import SLEEP, YIELD
from ..trace.text import brief
from .checks import name_of, priority_of, ticks_of, time_of
from .current import here
from .dispatcher import Dispatcher
from .engine import Engine
from .tasklet import Tasklet

_NOT_PLAIN = 0x20 | 0x80 | 0x200  # the code flags of generators and coroutines


def spawn(
    function: Callable[..., Any],
    /,
    *args: Any,
    name: str | None = None,
    priority: int | str = 0,
    at: float = 0,
    daemon: bool = False,
    dispatcher: Dispatcher | str | None = None,
    estimate: float | None = None,
    deadline: float | None = None,
    **kwargs: Any,
) -> Tasklet:
    """Make a tasklet that calls `function(*args, **kwargs)`. It joins the back of its band.

    `at` and `deadline` are absolute times. The run does not wait for a `daemon`. `estimate` is
    the work that `ShortestFirst` expects of it.
    """
    if type(function) is not FunctionType or function.__code__.co_flags & _NOT_PLAIN:
        check_plain(function, "a tasklet")
    tasklet = Tasklet(
        (function, args, kwargs),
        function_name(function) if name is None else name_of(name, "a tasklet"),
        0 if priority == 0 else priority_of(priority),
        daemon,
    )
    if estimate is not None:
        tasklet.estimate = time_of(estimate, "an estimate")
    if deadline is not None:
        tasklet._deadline = time_of(deadline, "a deadline")
    engine = here.engine
    if engine.detailed:
        engine.note_place(sys._getframe(1))
    tasklet.start(engine, dispatcher, at)
    return tasklet


def function_name(function: Callable[..., Any]) -> str:
    try:
        return function.__name__ if function.__name__ != "<lambda>" else "lambda"
    except AttributeError:
        return (
            function_name(function.func)
            if isinstance(function, partial)
            else type(function).__name__
        )


def check_plain(function: Any, what: str) -> None:
    """Refuse what is not a function, or would return at once without running its body."""
    if not callable(function):
        raise TypeError(
            f"{what} needs a function, not {brief(function)}: pass the function without calling it"
        )
    code = getattr(getattr(function, "func", function), "__code__", None)
    if code is not None and code.co_flags & _NOT_PLAIN:
        raise TypeError(
            f"{function_name(function)} uses `yield` or `async`, but {what} is a plain function: "
            "call sleep(), receive() and the rest directly"
        )


def schedule() -> None:
    """Go to the back of the band, so that others run."""
    engine = here.engine
    me = engine.current
    if not me.can_wait:
        raise me.refusal("call schedule()")
    dispatch = me.dispatch
    me.band.append(me)
    if dispatch.alert:
        dispatch.notice(me)
    if engine.agenda or engine.resuming:
        # Other workers are due at this same time, and may be what it is waiting for.
        if not engine.agenda or engine.agenda[-1] is not dispatch:
            engine.agenda.append(dispatch)
        dispatch = None
    engine.switch(me, YIELD, dispatch)


def sleep(duration: float) -> None:
    """Give up the worker for a time. `sleep(0)` is `schedule()`."""
    engine = here.engine
    me = engine.current
    if not me.can_wait:
        ticks_of(duration, "the time to sleep")
        raise me.refusal("sleep")
    if engine.clock.set_after(me, duration, "the time to sleep"):
        engine.switch(me, SLEEP, me.dispatch)
    else:
        schedule()


def work(duration: float) -> None:
    """Hold the worker for a time. Only a preemptive policy or a quantum cuts this short."""
    engine = here.engine
    me = engine.current
    if not me.id:
        ticks_of(duration, "the time to work")
        raise me.refusal("work")
    if me.dispatch.timed and me.can_wait:
        _work_in_turns(engine, me, ticks_of(duration, "the time to work"))
    elif engine.clock.set_after(me, duration, "the time to work"):
        engine.hold(me)


def _work_in_turns(engine: Engine, me: Tasklet, ticks: int) -> None:
    quantum = me.dispatch.quantum
    while ticks:
        if quantum and me.turn >= quantum:
            me.band.append(me)
            me.dispatch.notice(me)
            engine.switch(me, kinds.QUANTUM, me.dispatch)
        part = min(ticks, quantum - me.turn) if quantum else ticks
        me.spent += part
        me.turn += part
        me.unfinished = 0
        engine.clock.set(me, part)
        engine.hold(me)
        ticks -= part - me.unfinished


def now() -> float:
    """Return the time on the scheduler's clock."""
    clock = here.engine.clock
    return clock.read() if clock.wall else clock.now


def stream(name: str) -> Random:
    """Return the run's `random.Random` of this name, seeded from the run's seed and the name."""
    engine = here.engine
    return engine.streams.get(name) or engine.stream(name_of(name, "a stream"))


def current_tasklet() -> Tasklet:
    """Return the tasklet that is running."""
    me = here.engine.current
    if not isinstance(me, Tasklet):
        raise RuntimeError("no tasklet is running here: call current_tasklet() inside one")
    return me
