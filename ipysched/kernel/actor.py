"""What takes turns on a worker, and the one way in which it suspends.

An operation, such as a send, does its part and ends in `suspend` or `proceed`. Whoever wakes the
actor does the rest. A plain tasklet, a thread or a handler has a stack, so those two calls return
the operation's result. For an async tasklet they return an iterator, which its `await` runs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Final, Protocol

from ..trace import kinds
from ..trace.places import describe_place
from ..trace.recorder import NOWHERE
from ..trace.text import error_text
from ..trace.trace import GIVEN_SHIFT, numbered
from . import awaitables
from .checks import count_of, ticks_of
from .clock import Alarm
from .errors import WouldBlock
from .jobs import Job, JobQueue
from .operations import ANYONE, NOBODY, Call
from .policy import TICKETS
from .sites import locate, site_of_error
from .waiting import Case, Grant, Owner, WaitQueue, names_of

if TYPE_CHECKING:
    from .alerts import Alert
    from .dispatch import Dispatch
    from .engine import Engine

at_once: Final = awaitables.at_once
when_woken: Final = awaitables.when_woken

_NO_BAND: Final = JobQueue()
ONE_PAUSE: Final[Any] = (None,)  # its iterator suspends an `await` once, and gives None
_NO_PAUSE: Final[Any] = ()
_MOST_DEFERRED: Final = 9  # an endless loop with no `await` must not pile up switches


class External(Protocol):
    """What stands between a tasklet and another scheduler, such as an event loop."""

    scheduler: Any
    blocked: bool  # it waits in the middle of a step

    def suspend(self, word: int, turn: Dispatch | None) -> Any:
        """Do in that scheduler's way what `Actor.suspend` does."""

    def resume(self) -> None:
        """End that wait."""

    def cancel(self) -> None:
        """Have that scheduler end the tasklet."""

    def end_first_step(self, yielded: Any, raised: BaseException | None) -> Dispatch:
        """End the step in which a tasklet moved there. Return who has the next pick."""


class Wakeup(Alarm):
    """An actor's own alarm, for the end of a sleep, of work, or of a wait with a timeout."""

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.actor = actor

    @property
    def name(self) -> str:
        return self.actor.name

    def fire(self) -> None:
        self.actor.on_alarm()


class Actor(Job):
    """A tasklet, an agent, or the code outside them. Only a tasklet can wait."""

    # Fields that few actors ever change have their default here, and the rest in `__init__`.
    thread: Any = None  # the `threading.Thread` that it runs as
    started_by: Any = ()  # the frames that started that thread, whose variables name shared locks
    own_level: int | None = None  # its own priority, while it inherits a higher one
    locks: tuple[Any, ...] = ()  # those that it holds, and that lend it their waiters' priority
    shares: int = TICKETS  # its tickets
    affinity: tuple[int, ...] = ()  # the workers that it may use, if not all
    worker: int = 0  # the one that it last ran on
    busy: bool = False  # it is an agent, in the middle of a handler
    ticks_worked: int = 0
    quantum_left: int | None = None  # ticks
    shielded: bool = False  # from alerts
    can_wait: bool = False  # it is a tasklet
    weight: int = 1  # 1 if the run waits for it, and 0 for a daemon
    ended: bool = False

    # Only for an async tasklet.
    suspended: bool = False  # it has called `suspend` in this step
    next_turn: Dispatch | None = None  # the `turn` that it gave that call
    deferred: tuple[Callable[[], Any], ...] = ()  # switches that wait for its next `await`
    unawaited_call: int | None = None  # the site of its last call, until that is awaited
    missing_await: RuntimeError | None = None  # the error for a call that it has dropped

    def __init__(self, engine: Engine, dispatch: Dispatch, stem: str, priority: int) -> None:
        super().__init__()
        self.engine, self.dispatch = engine, dispatch
        self.id = 0  # its number in the trace. Only the code outside the tasklets keeps this 0.
        self.word = 0  # the id, shifted so that a kind of event can be added to it
        self.stem, self.number = stem, 1  # its name is like "worker#2"
        self.level = priority  # with any that it inherits
        self.band = _NO_BAND  # the queue in which it stands when it is ready

        self.stack: Any = None  # the greenlet or thread that holds its frames, while it has one
        self.is_async = False
        self.external: External | None = None  # if another scheduler gives it its turns
        self.last_code: object = None  # the user's code in which it last stopped
        self.last_base = 0  # the site at which that code begins

        self.is_working = False
        self.has_worker = False  # it is working, or has done so and has yet to go on
        self.work_left = 0  # ticks, of work that a policy may cut short

        self.wakeup: Wakeup | None = None
        self.waiting: WaitQueue | None = None
        self.cases: list[Case] | None = None  # while it is in `select`
        self.value: Any = None  # what it offers while it waits, and then its operation's result
        self.error: BaseException | None = None  # is raised in it when it next runs
        self.granted: Grant | None = None
        self.alerts: tuple[Alert, ...] = ()  # that it has yet to hear of, oldest first

    @property
    def actor(self) -> Actor:
        return self

    @property
    def name(self) -> str:
        return numbered(self.stem, self.number)

    def enlist(self, flags: int, site: int = NOWHERE) -> None:
        """Take a place on its dispatcher and in the trace."""
        recorder = self.engine.recorder
        flags += self.level << GIVEN_SHIFT
        self.dispatch.admit(self)
        self.number = recorder.actor_names.next(self.stem)
        self.id = recorder.add_actor(
            self.stem, self.number, self.dispatch.facts + flags + self.level
        )
        self.word = self.id << kinds.BITS
        self.run_word = self.word + kinds.RUN
        self.last_code = None
        recorder.placed(self.word + kinds.SPAWN, site)

    def move_to(self, engine: Engine, dispatch: Dispatch) -> None:
        """Belong to another run, before it has begun in this one. It must then `enlist` again."""
        self.cancel_alarm()
        self.leave_queue()
        self.engine, self.dispatch = engine, dispatch

    def give_tickets(self, tickets: object) -> None:
        self.shares = count_of(tickets, "the number of tickets", 1)

    def record(self, kind: int) -> None:
        """Record that something was done to this actor."""
        self.engine.log.append(self.word + kind)

    def record_failure(self, error: BaseException) -> None:
        """End a slice with an exception's text, and the last line of the user's that it passed."""
        recorder = self.engine.recorder
        self.record(kinds.ACTOR)
        recorder.write(kinds.FAILED, error_text(error))
        recorder.sites.append(site_of_error(recorder, error))

    def describe(self) -> str:
        """Name it in an error, as the kind of thing that its user made."""
        return f"{'tasklet' if self.thread is None else 'thread'} {self.name!r}"

    def site(self) -> int:
        """Return the site at which it is running, if the trace keeps sites."""
        return locate(self) if self.engine.recorder.site_room else NOWHERE

    def mark_site(self) -> None:
        """Record the site of the event that follows, which is of a kind that has none."""
        self.engine.recorder.placed(kinds.AT, self.site())

    # What a tasklet or an agent fills in.

    def run(self, carrier: Any) -> Actor:
        """It is current, and has no stack. Run it on a spare one, and return who is next."""
        raise NotImplementedError

    def work_on(self) -> None:
        """Go on with work that was cut short."""
        raise NotImplementedError

    def preempt(self) -> None:
        """Lose its worker in the middle of work."""
        raise NotImplementedError

    def move_from(self, old: JobQueue) -> None:
        """Its priority has changed. Carry what it has queued over from its old band."""

    def is_held_up(self) -> bool:
        """Say whether its handlers on other workers keep its next message from starting."""
        return False

    def needs(self) -> Iterable[Actor]:
        """Return those without each of whom its wait can never end."""
        return ()

    # Beginning an operation. One that can wait is a *wait*, and any other is a *call*.
    # `rivals` says who `explore` may let go first: see `operations`.

    def do(self, rivals: int, function: Callable[..., Any], *args: Any) -> Any:
        """Do an operation that can wait, as `function(self, *args)`. If async, only prepare it."""
        if self.is_async:
            return Call(self, rivals, function, args)
        self.before_wait(rivals)
        return function(self, *args)

    def before_wait(self, rivals: int) -> None:
        """Begin an operation that can wait, on its own stack."""
        if self.engine.choices is not None:
            self.before_call(rivals)
        if self.alerts:
            self.check_alerts(None)

    def before_call(self, rivals: int) -> None:
        """Begin a call that is never awaited. `explore` may let a rival go first."""
        if self.is_async:
            self.raise_missing_await()
        elif self.engine.choices is not None and (departure := self.departure(rivals)):
            self.suspend(departure[0], departure[1])

    def check_alerts(self, duration: Any) -> None:
        """Raise its first alert, if it has one. `duration` is of a sleep or work to come."""
        if self.alerts:
            self.alerts[0].raise_in(self, duration)

    def departure(
        self, rivals: int, result: tuple[Any, ...] = ()
    ) -> tuple[int, Dispatch | None] | None:
        """Ask `explore` whether a rival goes on now. If so, return the arguments for `suspend`."""
        engine = self.engine
        if engine.choices is None or rivals == NOBODY or engine.stop is not None or not self.id:
            return None
        if self.external is not None:  # the order of its turns is not the engine's to vary
            return None
        return engine.choices.at_operation(self, rivals == ANYONE, result)

    # Ending an operation.

    def suspend(self, word: int, turn: Dispatch | None) -> Any:
        """Record why it stops, and let others run until it is picked. `turn` picks first."""
        if self.external is not None:
            return self.external.suspend(word, turn)
        engine = self.engine
        engine.log.append(word)
        if engine.recorder.site_room:
            engine.recorder.sites.append(locate(self))
        if self.is_async:
            self.suspended, self.next_turn = True, turn
            has_result = self.value is not None or self.granted is not None or self.is_waiting()
            return when_woken(self) if has_result else iter(ONE_PAUSE)
        stack = engine.choose(turn).stack
        if engine.current is not self:
            engine.switch_to(stack)
        if self.error is not None:
            self.raise_error()
        return self.take_value()

    def proceed(
        self, value: Any, may_yield: bool, rivals: int = ANYONE, granted: Grant | None = None
    ) -> Any:
        """End an operation that need not wait. With `may_yield`, a higher band can displace it.

        `granted` is what it has just got into, and must give back if it is killed meanwhile.
        """
        engine, dispatch = self.engine, self.dispatch
        engine.count_operation()
        if may_yield and self.can_wait and dispatch.must_give_way(self):
            dispatch.add_front(self)
            self.value, self.granted = value, granted
            return self.suspend(kinds.DISPLACED, dispatch)
        if engine.choices is not None and (departure := self.departure(rivals, (value, granted))):
            self.value, self.granted = value, granted
            return self.suspend(departure[0], departure[1])
        if not self.is_async:
            return value
        return iter(_NO_PAUSE) if value is None else at_once(value)

    def after_call(self, may_yield: bool, rivals: int = ANYONE) -> None:
        """Do as `proceed` does, for a call that is never awaited."""
        if not self.is_async:
            self.proceed(None, may_yield, rivals)
            return
        yields = may_yield and self.dispatch.must_give_way(self, False)
        if yields or self.engine.choices is not None:
            self.defer(partial(self.proceed, None, yields, rivals))

    def offer_switch(self, rivals: int = ANYONE) -> None:
        """End a call that wakes nobody, or that is about to raise. Only `explore` switches here."""
        if self.engine.choices is not None:
            self.after_call(False, rivals)

    def defer(self, switch: Callable[[], Any]) -> None:
        """Make a switch now, or if it is async, at its next `await`."""
        if self.is_async:
            self.deferred = (*self.deferred[1 - _MOST_DEFERRED :], switch)
        else:
            switch()

    # Waiting and waking.

    def wait(self, queue: WaitQueue, timeout: object) -> Any:
        """Wait in a queue, and return the waker's answer."""
        self.prepare_wait(queue, timeout)
        queue.join(self)
        return self.suspend(queue.word, self.dispatch)

    def wait_for_any(self, cases: list[Case]) -> Any:
        """Wait in the queue of each case, after `prepare_waits`, until one of them is taken."""
        self.cases = cases
        for case in cases:
            case.wait_queue.append(case)
        return self.suspend(kinds.SELECT, self.dispatch)

    def offer(self, value: Any) -> None:
        """Hold out a value during its next wait. It gets it back, unless its waker swaps it."""
        self.value = value

    def prepare_wait(self, queue: WaitQueue, timeout: object) -> None:
        """Check that it may wait, and set any timeout. Nothing has changed if this raises."""
        if timeout is not None or not self.can_wait:
            self.prepare_waits([queue], timeout)

    def prepare_waits(self, queues: list[WaitQueue], timeout: object) -> None:
        if timeout is True:  # as in threading's acquire(True), which would give up after 1
            raise TypeError("a timeout is a number, not True: to wait with no limit, leave it out")
        if timeout is not None and not self._set_timeout(timeout):
            self.look_at(queues[0].owner, len(queues) == 1 and queues[0].is_entrance())
            self.offer_switch()
            raise TimeoutError(f"{names_of(queues)} is not ready, and the timeout is 0")
        if not self.can_wait:
            raise self.refusal(f"wait for {names_of(queues)}")

    def _set_timeout(self, timeout: object) -> bool:
        """Return False instead if the timeout is 0. One who cannot wait needs no alarm."""
        if self.can_wait:
            return self.engine.clock.set_after(self.alarm(), timeout, "a timeout")
        return ticks_of(timeout, "a timeout") > 0

    def look_at(self, owner: Owner, refused: bool = False) -> None:
        """Record a look that does not wait, so that a loop of them meets the limits."""
        if self.engine.running and self.id:
            word = owner._poll_word()
            self.engine.log.append(word & ~kinds.MASK | kinds.BALK if refused else word)
            self.engine.count_operation()

    def is_waiting(self) -> bool:
        return self.waiting is not None or self.cases is not None

    def wait_queues(self) -> list[WaitQueue]:
        if self.cases is not None:
            return [case.wait_queue for case in self.cases]
        return [] if self.waiting is None else [self.waiting]

    def end_wait(self) -> None:
        """Leave every wait queue, and cancel the timeout."""
        if self.cases is not None:
            for case in self.cases:
                case.leave_queue()
        elif self.waiting is not None:
            self.leave_queue()
        self.waiting = self.cases = None
        self.cancel_alarm()

    def wake(self, kind: int = kinds.WAKE) -> None:
        """Join the back of its band."""
        self.dispatch.add(self)
        self.record(kind)

    def wake_with(self, value: Any, granted: Grant | None = None) -> None:
        """Wake, with a result for its wait. If it is killed first, `granted` is taken back."""
        self.value, self.granted = value, granted
        self.wake()

    def wake_raising(self, error: BaseException) -> None:
        self.fail_next(error)
        self.wake()

    def fail_next(self, error: BaseException) -> None:
        """Have it raise an exception when it next goes on."""
        self.error = error

    def shield(self, shielded: bool) -> bool:
        """Say whether alerts are held back from now on, and return whether they were."""
        before, self.shielded = self.shielded, shielded
        return before

    def admit(self, resource: Grant | None) -> None:
        """Wake as a holder of what it waited for."""
        self.value, self.granted = True, resource
        self.wake(kinds.GRANT)

    def take_value(self) -> Any:
        value = self.value
        self.value = self.granted = None
        return value

    # The clock.

    def alarm(self) -> Wakeup:
        """Return its alarm, to be set."""
        if self.wakeup is None:
            self.wakeup = Wakeup(self)
        if not self.wakeup.is_set:
            self.wakeup.weight = self.weight
        return self.wakeup

    @property
    def due(self) -> int | None:
        """The tick for which its alarm is set."""
        return self.wakeup.due if self.wakeup is not None and self.wakeup.is_set else None

    def cancel_alarm(self) -> None:
        if self.wakeup is not None:
            self.engine.clock.cancel(self.wakeup)

    def on_alarm(self) -> None:
        """Its work is done. It keeps its worker until the engine comes to it."""
        self.stop_working()
        self.engine.resuming.append(self)

    def start_working(self) -> None:
        """Keep its worker until the alarm that has just been set."""
        self.is_working = True
        self.dispatch.occupy(self)
        if not self.dispatch.hooks.is_passive:
            self.dispatch.working[self] = None

    def stop_working(self) -> None:
        self.is_working = False
        if self.dispatch.working:
            self.dispatch.working.pop(self, None)

    # Priority.

    def borrow_from(self, lock: Any) -> None:
        """It has got into a lock that lends its holder priority."""
        self.locks += (lock,)
        self.rerank()

    def stop_borrowing(self, lock: Any) -> None:
        self.locks = tuple([each for each in self.locks if each is not lock])
        self.rerank()

    def rerank(self, own: int | None = None) -> None:
        """Take a new priority of its own, or a higher one that the locks which it holds lend it."""
        if own is None:
            own = self.level if self.own_level is None else self.own_level
        level = own
        for lock in self.locks:
            level = max(level, lock._lent_priority())
        self.own_level = own if level > own else None
        if level != self.level:
            self.level = level
            detail = self.id << 4 | int(level > own) << 3 | level  # as `kinds` lays down
            self.engine.log.append(detail << kinds.BITS | kinds.PRIORITY)
            old, self.band = self.band, self.dispatch.queue_of(level)
            self.move_from(old)
            self.dispatch.reconsider()

    # Errors.

    def raise_error(self) -> None:
        """Raise the error that was sent to it while it was not running, if there is one."""
        error, granted = self.error, self.granted
        if error is None:
            return
        self.error = self.granted = self.value = None
        try:
            if granted is not None:
                granted._take_back()
            raise error
        finally:
            error = None  # or the traceback would refer to the exception, through this frame

    def raise_missing_await(self) -> None:
        """Raise the error for a call that it has dropped, so that a loop of them ends."""
        if self.missing_await is not None:
            error, self.missing_await = self.missing_await, None
            raise error

    def note_missing_await(self, site: int, call: str = "a call that can wait") -> None:
        """End the run, so that nobody can swallow the error. It is raised at its next call too."""
        place = self.engine.recorder.place_of(site)
        where = "" if place is None else f" ({describe_place(place)})"
        self.missing_await = RuntimeError(
            f"{self.name} is async, and did not await {call}{where}: "
            "put `await` before the call, or `async` before the `with` or `for`"
            if self.is_async
            else f"{self.name} did not await {call}{where}, which is async and so has not run: "
            "make the tasklet async too, and put `await` before the call"
        )
        self.engine.abort(self.missing_await, f"in {self.describe()}")

    def refusal(self, action: str) -> WouldBlock:
        """Return the error for something that only a tasklet can do."""
        if self.id:
            return WouldBlock(
                f"{self.name} cannot {action}: a handler runs to its end. Wait in a tasklet and "
                "send the result to the agent's mailbox, or use mailbox.send(message, delay=…)."
            )
        return WouldBlock(
            f"cannot {action} outside a tasklet: nothing else would run meanwhile. Put this code "
            "in a %%tasklet cell or a function given to spawn(), then run the scheduler."
        )
