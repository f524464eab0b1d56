"""Tasklets, and the functions that they call. In an async one, whatever can wait is awaited."""

import contextvars
from collections.abc import Iterable
from functools import partial
from random import Random
from types import FunctionType
from typing import Any, Final, SupportsFloat, SupportsIndex

from mypy_extensions import mypyc_attr

from .dispatcher import dispatch_of
from .functions import KEPT, check_kept, code_of, function_name, read_code
from .kernel.actor import Actor
from .kernel.alerts import Alert, listener
from .kernel.checks import affinity_of, name_of, priority_of, ticks_of, time_of
from .kernel.engine import Engine, here
from .kernel.errors import Interrupt, TaskletExit
from .kernel.operations import ANYONE, NOBODY, OTHER_WORKERS, Operation
from .kernel.task import Task
from .kernel.turns import SleepOrWork, Yield, give_way, sleep_for, work_for
from .trace.kinds import INTERRUPT
from .trace.recorder import NOWHERE
from .trace.trace import ARRIVAL

copy_context: Final = contextvars.copy_context
NO_KEYWORDS: Final[dict[str, Any]] = {}  # shared, to save memory


@mypyc_attr(weakrefs=True)
class Tasklet:
    """A function that runs under the scheduler, as `spawn` returns it."""

    __slots__ = ("__weakref__", "_task")

    def __init__(self, task: Task) -> None:
        self._task = task

    def __repr__(self) -> str:
        return repr(self._task)

    def __reduce_ex__(self, protocol: object) -> Any:
        raise TypeError(
            f"the tasklet {self.name!r} belongs to its run, and cannot be copied or pickled: "
            "keep its `name` or its `result` instead"
        )

    @property
    def name(self) -> str:
        """What the results call it."""
        return self._task.name

    @property
    def alive(self) -> bool:
        """False once it has returned, failed or been killed."""
        return not self._task.ended and not isinstance(self._task.error, TaskletExit)

    @property
    def result(self) -> Any:
        """What its function returned. It is None until then, and if it failed or was killed."""
        return self._task.result

    @property
    def priority(self) -> Any:
        """Its priority, with any that it inherits through a lock. It can be set during a run."""
        return self._task.level

    @priority.setter
    def priority(self, value: Any) -> None:
        level = priority_of(value)
        self._task.engine.check_thread()
        if not self._task.ended:
            self._task.rerank(level)

    @property
    def deadline(self) -> Any:
        """The time on the clock by which it should end. It can be set during a run.

        Setting a new deadline counts as finishing the work that the last one was for.
        """
        return self._task.own_deadline

    @deadline.setter
    def deadline(self, value: Any) -> None:
        deadline = None if value is None else time_of(value, "a deadline")
        self._task.engine.check_thread()
        if not self._task.ended:
            self._task.set_deadline(deadline)

    def _caller(self) -> Actor:
        engine = self._task.engine
        engine.check_thread()
        return engine.current

    def kill(self) -> None:
        """Raise `TaskletExit` in it, so that its `finally` blocks run and it ends.

        If it has ended already, nothing happens.
        """
        task = self._task
        if task.ended:
            return
        me = self._caller()
        if me is task:
            raise TaskletExit
        me.before_call(OTHER_WORKERS)
        if not task.ended:
            task.kill()

    def interrupt(self, cause: object = None) -> None:
        """Raise `Interrupt` in it, which it can catch and go on.

        That ends its wait, `sleep` or `work`. If it is in none, its next call that can wait raises
        the interrupt. Several interrupts are raised one at a time, in order. If it has ended,
        nothing happens.
        """
        if self._task.ended:
            return
        me = self._caller()
        me.before_call(OTHER_WORKERS)
        if self.alive:
            task = listener(self._task, "be interrupted")
            Alert(INTERRUPT, partial(Interrupt, cause)).send(task)
        me.after_call(True, OTHER_WORKERS)

    def join(self, timeout: SupportsFloat | None = None) -> Any:
        """Wait until it has ended, and return its `result`. A tasklet cannot join itself."""
        me = here.engine.current if self._task.ended else self._caller()
        if me.is_async:
            return _Join(me, self, timeout)
        me.before_wait(ANYONE)
        return self._join(me, timeout)

    def _join(self, me: Actor, timeout: object) -> Any:
        task = self._task
        if task.ended:
            return me.proceed(task.result, False)
        if me is task:
            raise RuntimeError(f"{task.name} cannot join itself: it would wait for ever")
        return me.wait(task.end_queue(), timeout)


class _Join(Operation):
    def __init__(self, caller: Actor, tasklet: Tasklet, timeout: object) -> None:
        super().__init__(caller, ANYONE)
        self.tasklet, self.timeout = tasklet, timeout

    @property
    def __name__(self) -> str:
        return "join"

    def run(self, me: Actor) -> Any:
        return self.tasklet._join(me, self.timeout)


def handle_of(task: Task) -> Tasklet:
    """Return what users see of a tasklet."""
    if task.handle is None:
        task.show_as(Tasklet(task))
    handle: Tasklet = task.handle
    return handle


def spawn(
    function: Any,
    /,
    *args: Any,
    name: object = None,
    priority: SupportsIndex | str = 0,
    at: SupportsFloat = 0,
    daemon: object = False,
    dispatcher: object = None,
    estimate: SupportsFloat | None = None,
    deadline: SupportsFloat | None = None,
    tickets: SupportsIndex | None = None,
    affinity: SupportsIndex | Iterable[int] | None = None,
    _period: Any = None,
    _site: int = 0,
    _may_switch: bool = True,
    **kwargs: Any,
) -> Tasklet:
    """Make a tasklet that will call `function(*args, **kwargs)`, and return its `Tasklet`.

    It joins the back of its band, which is the queue for its priority. Nothing runs until the
    scheduler does. The function is plain or async, but not a generator. Each tasklet has its own
    copy of the `contextvars` variables.

    - `name` is what the results call it. The default is the function's. A name that repeats is
      numbered: worker, worker#2.
    - `priority` is from 0, the lowest, to 7. It can be written "p0" to "p7".
    - `at` is the time on the clock at which it arrives. If that has passed, it arrives at once.
    - `daemon=True` means that the run does not wait for it to end.
    - `dispatcher` is where it runs: a `Dispatcher`, or the name of one.
    - `estimate` is how much work it has, for `ShortestFirst`. `spawn(work, d)` has the estimate
      `d`.
    - `deadline` is the time on the clock by which it should end.
    - `tickets` is its share under `Lottery`, `Stride` and `Fair`. The default is 100.
    - `affinity` is the number of the only worker that it may use, or a list of such numbers.
      Workers are numbered from 0.

    These keywords never reach the function. If it has a parameter with one of these names, pass
    that argument by position, or with `functools.partial`.
    """
    engine = here.engine
    me = engine.current
    code = function.__code__ if type(function) is FunctionType else code_of(function, "a tasklet")
    is_async, site, kept_until = _facts_of(engine, function, code)
    if kept_until > len(args) and not _site:
        given: list[object] = [name, priority or None, at or None, daemon or None, dispatcher]
        given += [estimate, deadline, tickets, affinity]
        check_kept("spawn", function, len(args), dict(zip(KEPT, given, strict=True)))
    dispatch = engine.roster.main if dispatcher is None else dispatch_of(engine, dispatcher)
    stem = function_name(function) if name is None else name_of(name, "a tasklet")
    task = Task(engine, dispatch, stem, priority_of(priority))
    task.prepare((function, args, kwargs or NO_KEYWORDS), copy_context(), is_async, bool(daemon))
    if estimate is not None or deadline is not None or function is work:
        last = None if deadline is None else time_of(deadline, "a deadline")
        task.expect(_estimate_of(task, estimate), last, _period)
    if tickets is not None:
        task.give_tickets(tickets)
    if affinity is not None:
        task.pin(affinity_of(affinity))
    due = 0 if type(at) is int and at == 0 else ticks_of(at, "the time of arrival")
    handle = handle_of(task)
    if _may_switch:
        me.before_call(OTHER_WORKERS)
    # One with no code of the user's, such as spawn(channel.receive), is where it was spawned.
    task.start(site or _site or me.site(), due)
    if not engine.running:
        _await_run(task, dispatcher, due)
    elif _may_switch:
        me.offer_switch(OTHER_WORKERS)
    return handle


def _facts_of(engine: Engine, function: Any, code: Any) -> tuple[bool, int, int]:
    """Return whether code is async, its site, and what `read_code` says of its parameters."""
    if code is None:
        return False, 0, 0
    known = engine.roster.codes.get(id(code))
    if known is None:
        is_async, kept_until = read_code(function, code)
        site = engine.recorder.base_of(code)  # that keeps the code, and so its id
        known = engine.roster.codes[id(code)] = is_async, site, kept_until
    facts: tuple[bool, int, int] = known
    return facts


def _estimate_of(task: Task, estimate: object) -> float | None:
    """That of `spawn(work, 3)` need not be given."""
    function, args, _ = task.call
    if estimate is not None:
        return time_of(estimate, "an estimate")
    if function is work and len(args) == 1 and not task.engine.roster.first_rules:
        return time_of(args[0], "the time to work")
    return None


def _await_run(task: Task, dispatcher: Any, due: int) -> None:
    is_usual = dispatcher is None and not due  # these share one function, which saves memory
    move = _move if is_usual else partial(_move, dispatcher=dispatcher, due=due)
    task.engine.roster.newcomers[task] = move


def _move(task: Task, engine: Engine, dispatcher: Any = None, due: int = 0) -> None:
    """Have a tasklet that has not started join another run."""
    code = code_of(task.call[0], "a tasklet")
    arrival = task.engine.recorder.facts[task.id] & ARRIVAL
    task.move_to(engine, dispatch_of(engine, dispatcher))
    if task.affinity:
        task.pin(task.affinity)
    task.start(engine.recorder.base_of(code) or NOWHERE, due)
    engine.recorder.facts[task.id] |= arrival
    _await_run(task, dispatcher, due)


def schedule() -> Any:
    """Let the other ready tasklets of this priority run first. It takes no time."""
    me = here.engine.current
    if me.is_async:
        return Yield(me, NOBODY)
    me.check_alerts(None)
    return give_way(me)


def sleep(duration: SupportsFloat) -> Any:
    """Wait for a time, and let others use the worker meanwhile. `sleep(0)` is `schedule()`."""
    me = here.engine.current
    if me.is_async:
        return SleepOrWork(me, duration, False)
    me.check_alerts(duration)
    return sleep_for(me, duration)


def work(duration: SupportsFloat) -> Any:
    """Keep the worker busy for a time, as a computation would.

    Others cannot use the worker meanwhile, unless the policy preempts or has a quantum.
    """
    me = here.engine.current
    if me.is_async:
        return SleepOrWork(me, duration, True)
    me.check_alerts(duration)
    return work_for(me, duration)


def now() -> float:
    """Return the time on the scheduler's clock."""
    engine = here.engine
    if engine.choices is not None:
        engine.choices.note_clock_read()
    return engine.clock.read()


def stream(name: object) -> Random:
    """Return a `random.Random` whose numbers depend only on the run's seed and this name.

    Give each source of chance its own name. A change to one part of a model then does not alter the
    numbers that another part draws.
    """
    return here.engine.dice.stream(name_of(name, "a stream"))


def current_tasklet() -> Tasklet:
    """Return the `Tasklet` that is running. Outside one, raise `RuntimeError`."""
    me = here.engine.current
    if not isinstance(me, Task):
        raise RuntimeError("no tasklet is running here: call current_tasklet() inside one")
    return handle_of(me)
