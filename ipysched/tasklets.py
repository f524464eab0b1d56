"""Tasklets, and the functions that they call. In an async one, whatever can wait is awaited."""

import inspect
import warnings
from collections.abc import Callable, Iterable
from contextvars import copy_context
from functools import partial
from random import Random
from sys import maxsize
from types import CoroutineType, FunctionType, MethodType
from typing import Any

from .dispatcher import Dispatcher, dispatch_of
from .kernel.alerts import Alert, listener
from .kernel.checks import affinity_of, count_of, name_of, priority_of, ticks_of, time_of
from .kernel.engine import Engine, here
from .kernel.errors import Interrupt, TaskletExit
from .kernel.running import Runner
from .kernel.waiting import WaitQueue
from .trace.kinds import INTERRUPT, JOIN, SLEEP, YIELD
from .trace.recorder import NOWHERE
from .trace.text import brief
from .trace.trace import ARRIVAL

_YIELDS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_ASYNC = inspect.CO_COROUTINE
NO_KEYWORDS: dict[str, Any] = {}  # shared, to save memory


class Tasklet:
    """A running function, as `spawn` returns it."""

    __slots__ = ("__weakref__", "_task")
    _task: Runner

    def __repr__(self) -> str:
        return repr(self._task)

    @property
    def name(self) -> str:
        return self._task.name

    @property
    def alive(self) -> bool:
        """False once it has returned, failed or been killed."""
        return not self._task.ended and not isinstance(self._task.error, TaskletExit)

    @property
    def result(self) -> Any:
        """What its function returned, or None."""
        return self._task.result

    @property
    def priority(self) -> int:
        """Its band, with any that it inherits through a lock. It can be set during a run."""
        return self._task.level

    @priority.setter
    def priority(self, value: int | str) -> None:
        level = priority_of(value)
        self._task.engine.check_thread()
        if not self._task.ended:
            self._task.rerank(level)

    @property
    def deadline(self) -> float | None:
        """The time by which it should have ended. Setting it again closes the last one."""
        return self._task.own_deadline

    @deadline.setter
    def deadline(self, value: float | None) -> None:
        deadline = None if value is None else time_of(value, "a deadline")
        self._task.engine.check_thread()
        if not self._task.ended:
            self._task.set_deadline(deadline)

    def kill(self) -> None:
        """Raise `TaskletExit` in it, so that its `finally` blocks run and it ends."""
        task = self._task
        if task.ended:
            return
        task.engine.check_thread()
        me = task.engine.current
        if me is task:
            raise TaskletExit
        if me.wary:
            me.approach(False)
        if not task.ended:
            task.kill()

    def interrupt(self, cause: object = None) -> None:
        """Raise `Interrupt` in it: from its wait, sleep or work, or else from its next."""
        task = self._task
        if task.ended:
            return
        task.engine.check_thread()
        me = task.engine.current
        if me.wary:
            me.approach(False)
        if self.alive:
            Alert(INTERRUPT, partial(Interrupt, cause)).send(listener(task, "be interrupted"))
        me.settle(True, False)

    def join(self, timeout: float | None = None) -> Any:
        """Wait until it has ended, and return its result."""
        task = self._task
        me = task.engine.current
        if me.wary or me.stack is not task.engine.probes[0]():
            if task.ended:
                me = here.engine.current
            else:
                task.engine.check_thread()
                me = task.engine.current
            if me.wary and (later := me.before(True, self.join, timeout)):
                return later
        if task.ended:
            return me.proceed(task.result, False) if me.wary or me.stepped else task.result
        if me is task:
            raise RuntimeError(f"{task.name} cannot join itself: it would wait for ever")
        if task.joiners is None:
            task.joiners = WaitQueue(task, task.word + JOIN)
        return me.wait(task.joiners, timeout)


def face_of(task: Runner) -> Tasklet:
    """Return what users see of a tasklet."""
    face: Tasklet | None = task.face
    if face is None:
        face = task.face = Tasklet()
        face._task = task
    return face


def spawn(
    function: Any,
    /,
    *args: Any,
    name: str | None = None,
    priority: int | str = 0,
    at: float = 0,
    daemon: bool = False,
    dispatcher: Dispatcher | str | None = None,
    estimate: float | None = None,
    deadline: float | None = None,
    tickets: int | None = None,
    affinity: int | Iterable[int] | None = None,
    _period: float | None = None,
    _site: int = 0,
    **kwargs: Any,
) -> Tasklet:
    """Make a tasklet that calls `function(*args, **kwargs)`. It joins the back of its band.

    The function is plain or async. `at` and `deadline` are absolute times. The run does not wait
    for a `daemon`. `estimate` is the work that `ShortestFirst` expects of it. `tickets` is its
    share under `Lottery`, `Stride` and `Fair`: 100 unless given. `affinity` is the number, from 0,
    of the only worker that it may use, or several such.
    """
    engine = here.engine
    me = engine.current
    if type(function) is FunctionType and (stem := function.__name__) != "<lambda>":
        code = function.__code__
    else:
        code, stem = code_of(function, "a tasklet"), function_name(function)
    stepped, site, clash = engine.roster.codes.get(id(code)) or _read(engine, function, code)
    if clash > len(args) and not _site:
        given = dict(zip(KEPT, (
            name, priority or None, at or None, daemon or None, dispatcher, estimate, deadline,
            tickets, affinity,
        ), strict=True))  # fmt: skip
        check_kept("spawn", function, len(args), given)
    task = Runner(
        engine,
        engine.roster.main if dispatcher is None else dispatch_of(engine, dispatcher),
        stem if name is None else name_of(name, "a tasklet"),
        0 if priority == 0 else priority_of(priority),
        True,
    )
    task.call = function, args, kwargs or NO_KEYWORDS
    task.context = copy_context()
    task.face = face = Tasklet()
    face._task = task
    task.stepped = stepped
    if daemon:
        task.weight = 0
    if estimate is not None:
        task.estimate = time_of(estimate, "an estimate")
    elif function is work and len(args) == 1 and not engine.roster.first_rules:
        task.estimate = time_of(args[0], "the time to work")
    if deadline is not None:
        task.own_deadline = time_of(deadline, "a deadline")
        task.own_period = _period  # of a release by `periodic`, which always has a deadline
    if tickets is not None:
        task.tickets = count_of(tickets, "the number of tickets", 1)
    if affinity is not None:
        task.affinity = affinity_of(affinity)
        task.dispatch.pin(task)
    due = ticks_of(at, "the time of arrival") if at != 0 else 0
    if me.wary:
        me.approach(False)
    if site:
        task.register(site, code)
    else:  # one with no code of the user's, such as spawn(channel.receive), is where it was spawned
        task.register(_site or me.whereabouts())
    if due or deadline is not None or affinity is not None:
        _start(task, due)
    else:
        task.wake()
    if not engine.running:
        _await_run(task, dispatcher, due)
    elif me.wary:
        me.settle(False, False)
    return face


KEPT = {name: None for name in spawn.__kwdefaults__ or () if name[0] != "_"}.keys()


def _read(engine: Engine, function: Any, code: Any) -> tuple[bool, int, int]:
    """Return whether code is async, its site, and how far along a parameter is named in `KEPT`."""
    if code is None:
        return False, 0, 0
    check_tasklet(function)
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    site = engine.recorder.base_of(code)  # which keeps the code, so that its id holds
    last = max((place for place, name in enumerate(parameters, 1) if name in KEPT), default=0)
    facts = bool(code.co_flags & _ASYNC), site, last if last <= code.co_argcount else maxsize
    engine.roster.codes[id(code)] = facts
    return facts


def check_kept(caller: str, function: Any, positions: int, kept: dict[str, Any]) -> None:
    """Speak up where a function has a parameter whose keyword its caller keeps for itself.

    So many arguments go by position. `kept` has the caller's keywords, with None if not given.
    """
    preset: dict[str, Any] = {}
    if isinstance(function, partial):
        positions += len(function.args)
        function, preset = function.func, function.keywords
    if isinstance(function, MethodType):
        function, positions = function.__func__, positions + 1
    if not isinstance(function, FunctionType):
        return
    code = function.__code__
    ordinary, named = code.co_varnames[: code.co_argcount], code.co_varnames[code.co_argcount :]
    defaults = dict(zip(ordinary[::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults |= function.__kwdefaults__ or {}
    for name in ordinary[positions:] + named[: code.co_kwonlyargcount]:
        if name not in kept or name in preset:
            continue
        # A default that is the very value, as in `lambda name=name: …`, is no surprise.
        if name in defaults and (kept[name] is None or kept[name] is defaults[name]):
            continue
        who = function_name(function)
        clash = f"{caller} keeps {name}= for itself"
        remedy = f"pass it by position, or as in {caller}(functools.partial({who}, {name}=…))"
        if name not in defaults:
            raise TypeError(f"{who} needs the argument {name!r}, but {clash}: {remedy}")
        warnings.warn(
            f"{who} gets its default for {name!r}, because {clash}: {remedy}", stacklevel=3
        )


def _start(task: Runner, due: int) -> None:
    if task.affinity is not None and len(task.affinity) < task.dispatch.workers:
        task.engine.recorder.affinities[task.id] = task.affinity
    if task.own_deadline is not None:
        task.set_deadline(task.own_deadline)
    if due > (clock := task.engine.clock).tick:
        clock.set(task, due - clock.tick)
    else:
        task.wake()


def _await_run(task: Runner, dispatcher: Any, due: int) -> None:
    usual = dispatcher is None and not due  # these share one function, which saves memory
    move = _move if usual else partial(_move, dispatcher=dispatcher, due=due)
    task.engine.roster.newcomers[task] = move


def _move(task: Runner, engine: Engine, dispatcher: Any = None, due: int = 0) -> None:
    """Have a tasklet that has not started join another run."""
    code = code_of(task.call[0], "a tasklet")
    arrival = task.engine.recorder.facts[task.id] & ARRIVAL
    task.engine, task.dispatch = engine, dispatch_of(engine, dispatcher)
    task.wary = task.careful = engine.choices is not None
    if task.affinity is not None:
        task.dispatch.pin(task)
    task.register(engine.recorder.base_of(code) or NOWHERE)
    engine.recorder.facts[task.id] |= arrival
    _start(task, due)
    _await_run(task, dispatcher, due)


def function_name(function: Callable[..., Any]) -> str:
    try:
        return function.__name__ if function.__name__ != "<lambda>" else "lambda"
    except AttributeError:
        if isinstance(function, partial):
            return function_name(function.func)
        return type(function).__name__


def code_of(function: Any, what: str) -> Any:
    """Return the code that calling something runs, if that can be told. Refuse any other thing."""
    if type(function) is CoroutineType:
        return function.cr_code
    if not callable(function):
        raise TypeError(
            f"{what} needs a function, not {brief(function)}: pass the function without calling it"
        )
    return getattr(getattr(function, "func", function), "__code__", None)


def check_tasklet(function: Any) -> None:
    """Refuse now what `spawn` would refuse later."""
    code = code_of(function, "a tasklet")
    if code is not None and code.co_flags & _YIELDS:
        raise _not_plain(function, "a tasklet")


def check_plain(function: Any, what: str) -> None:
    """Refuse what is not a function, or would return at once without running its body."""
    code = code_of(function, what)
    if code is not None and code.co_flags & (_YIELDS | _ASYNC):
        raise _not_plain(function, what)


def _not_plain(function: Any, what: str) -> TypeError:
    return TypeError(
        f"{function_name(function)} uses `yield`{'' if what == 'a tasklet' else ' or `async`'}, "
        f"which {what} cannot: call sleep(), work() and the rest directly"
    )


def schedule() -> Any:
    """Go to the back of the band, so that others run."""
    engine = here.engine
    me = engine.current
    if me.wary and (later := me.before(None, schedule)):
        return later
    if not me.can_wait:
        raise me.refusal("call schedule()")
    dispatch = me.dispatch
    if dispatch.alert:
        dispatch.add(me)
    else:
        me.band.append(me)
    if engine.agenda or engine.resuming:  # they may be what it is waiting for
        dispatch = me.give_up_turn()
    return me.suspend(YIELD, dispatch, 2, None)


def sleep(duration: float) -> Any:
    """Give up the worker for a time. `sleep(0)` is `schedule()`."""
    engine = here.engine
    me = engine.current
    if me.wary and (later := me.before(None, sleep, duration)):
        return later
    if not me.can_wait:
        ticks_of(duration, "the time to sleep")
        raise me.refusal("sleep")
    if engine.clock.set_after(me, duration, "the time to sleep"):
        return me.suspend(SLEEP, me.dispatch, 2, None)
    return schedule()


def work(duration: float) -> Any:
    """Hold the worker for a time. Only a preemptive policy or a quantum cuts this short."""
    engine = here.engine
    me = engine.current
    if me.wary and (later := me.before(None, work, duration)):
        return later
    if not me.id:
        ticks_of(duration, "the time to work")
        raise me.refusal("work")
    dispatch = me.dispatch
    if dispatch.timed and me.can_wait:
        me.todo, me.fraction = engine.clock.measure(duration, "the time to work")
        if me.todo:
            me.work_site = me.whereabouts()
            return me.suspend(me.next_part(), dispatch, 2, None)
    elif engine.clock.set_after(me, duration, "the time to work"):
        return me.suspend(me.hold(), None if dispatch.simple else dispatch, 2, None)
    return me.proceed(None, False, None)


def now() -> float:
    """Return the time on the scheduler's clock."""
    clock = here.engine.clock
    return clock.read() if clock.wall else clock.now


def stream(name: str) -> Random:
    """Return the run's `random.Random` of this name, seeded from the run's seed and the name."""
    dice = here.engine.dice
    return dice.streams.get(name) or dice.stream(name_of(name, "a stream"))


def current_tasklet() -> Tasklet:
    """Return the tasklet that is running."""
    me = here.engine.current
    if not me.can_wait:
        raise RuntimeError("no tasklet is running here: call current_tasklet() inside one")
    return face_of(me)
