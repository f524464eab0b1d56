"""A tasklet as the engine sees it: its beginning, its end, its work and its deadline."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from math import inf
from types import CoroutineType
from typing import Any

from ..trace import kinds
from ..trace.recorder import NOWHERE
from ..trace.trace import ARRIVAL, DAEMON
from .actor import Actor
from .checks import TICKS, rounded
from .clock import Alarm
from .errors import LimitExceeded, TaskletExit
from .jobs import JobQueue
from .limits import MOST_ASYNC, MOST_PLAIN
from .operations import OTHER_WORKERS
from .running import run_async, run_plain
from .sites import mark_bases
from .waiting import Owner, WaitQueue, names_of


class Task(Actor, Owner):
    """At any time it is in one place: running, in its band, in wait queues, or on the clock."""

    can_wait: bool = True
    call: Any = None  # its function, arguments and keywords, until it starts
    context: Any = None  # its context variables
    body: Any = None  # its coroutine, if it is async
    steps: Any = None  # the generator that drives that
    result: Any = None
    joiners: WaitQueue | None = None
    parked: bool = False  # it is in no queue, until it is woken
    cutoffs: tuple[Alarm, ...] = ()  # the alarms of the `with timeout` blocks that it is in
    alert_refusal: str = ""  # why it cannot be sent alerts, if it cannot
    # Is offered the exception that ends it, and returns True if the run is not to fail.
    guardian: Callable[[BaseException], bool] | None = None
    on_end: Callable[[Task], None] | None = None
    handle: Any = None  # the `Tasklet` that users see
    stackless_tasklet: Any = None  # the same, in the Stackless API
    row: Any = None  # the label of the row of `arrivals`' input that it was started for

    estimate: float | None = None
    own_deadline: float | None = None
    own_period: float | None = None
    effective_deadline: float | None = None  # its own, or an earlier one that it inherits
    effective_period: float | None = None  # its own, or a shorter one that it inherits

    # Work that a policy may cut short is done in parts, each as long as the quantum allows.
    part: int = 0  # ticks
    part_began: int = 0
    work_fraction: float = 0.0  # of a tick, on top of `work_left`
    work_site: int = NOWHERE

    def __repr__(self) -> str:
        return f"<tasklet {self.name}>"

    @property
    def deadline(self) -> float | None:
        return self.effective_deadline

    @property
    def period(self) -> float | None:
        return self.effective_period

    @property
    def remaining(self) -> float:
        return inf if self.estimate is None else max(0.0, rounded(self.estimate - self.worked))

    @property
    def worked(self) -> float:
        in_part = self.is_working and self.work_left > 0
        so_far = self.engine.clock.tick - self.part_began if in_part else 0
        return (self.ticks_worked + so_far) / TICKS

    # Its beginning and end.

    def prepare(
        self, call: Any, context: Any, is_async: bool = False, daemon: bool = False
    ) -> None:
        """Say what it is to run: a function, its arguments and its keywords, in a context."""
        self.call, self.context, self.is_async = call, context, is_async
        self.weight = 0 if daemon else 1

    def expect(self, estimate: float | None, deadline: float | None, period: float | None) -> None:
        """Before it starts, give the times that policies rank it by."""
        self.estimate, self.own_deadline, self.own_period = estimate, deadline, period

    def pin(self, affinity: tuple[int, ...]) -> None:
        """Let it use only the workers with these numbers."""
        self.dispatch.pin(self.stem, affinity)
        self.affinity = affinity

    def start(self, site: int, due: int) -> None:
        """Join the run, and be ready at a tick."""
        self.register(site)
        if 0 < len(self.affinity) < self.dispatch.workers:
            self.engine.recorder.affinities[self.id] = self.affinity
        if self.own_deadline is not None:
            self.set_deadline(self.own_deadline)
        clock = self.engine.clock
        if due > clock.tick:
            clock.set(self.alarm(), due - clock.tick)
        else:
            self.wake()

    def mark_as_arrival(self, row: Any, context: Any) -> None:
        """Note that `arrivals` has started it, for a row of its input or else for None."""
        self.row, self.context = row, context
        self.engine.recorder.facts[self.id] |= ARRIVAL

    def register(self, site: int) -> None:
        """Join the run, without becoming ready."""
        roster = self.engine.roster
        if len(roster.tasks) >= roster.recheck_at:
            self._check_room()
        self.enlist(0 if self.weight else DAEMON, site)
        roster.tasks[self] = None
        roster.awaited += self.weight
        roster.async_tasks += int(self.is_async)

    def _check_room(self) -> None:
        roster, limit = self.engine.roster, self.engine.budget.limits.tasklets
        alive = total = len(roster.tasks)
        most = lowest_limit = int(limit or MOST_PLAIN)
        if limit is None:  # each kind then has a limit of its own
            alive = roster.async_tasks if self.is_async else alive - roster.async_tasks
            most = MOST_ASYNC if self.is_async else MOST_PLAIN
        if alive >= most:
            raise LimitExceeded(
                f"{most:,} tasklets are alive, which is the limit. "
                "Let some end first, or raise it: Limits(tasklets=…).",
                limit="tasklets",
            )
        if total >= roster.foreseen:
            roster.foreseen = 2 * total + 16
            self.engine.host.allow_for(roster.foreseen)
        roster.recheck_at = min(roster.foreseen, lowest_limit)

    def run(self, carrier: Any) -> Actor:
        if self.external is not None:  # the run is being torn down, and its scheduler will end it
            self.retire()
            return self.engine.choose(None)
        return run_async(self) if self.is_async else run_plain(self, carrier)

    def retire(self) -> None:
        """Leave the run, and let go of all that is the user's but the result."""
        roster = self.engine.roster
        self.ended, self.stack = True, None
        if self.call is not None and type(self.call[0]) is CoroutineType:
            self.call[0].close()  # or Python warns that it was never awaited
        self.call = self.context = self.body = self.steps = self.handle = None
        self.value = self.error = self.wakeup = None
        del roster.tasks[self]
        roster.awaited -= self.weight
        roster.async_tasks -= int(self.is_async)
        self.wake_joiners()
        if self.on_end is not None:
            self.on_end(self)

    def move_to_stack(self, stack: Any) -> None:
        """It is code that was running already, and is now on this greenlet."""
        self.stack = stack

    def guard_with(self, guardian: Callable[[BaseException], bool]) -> None:
        self.guardian = guardian

    def show_as(self, handle: Any) -> None:
        self.handle = handle

    def show_in_stackless_as(
        self, tasklet: Any, on_end: Callable[[Task], None] | None = None
    ) -> None:
        self.stackless_tasklet, self.on_end = tasklet, on_end

    def end_queue(self) -> WaitQueue:
        """Return the queue in which to wait for its end."""
        if self.joiners is None:
            self.joiners = WaitQueue(self, self.word + kinds.JOIN)
        return self.joiners

    def wake_joiners(self) -> None:
        joiners, self.joiners = self.joiners, None
        while joiners is not None and joiners.size:
            joiners.take().wake_with(self.result)

    def _title(self) -> str:
        return self.name

    def _poll_word(self) -> int:
        return self.word + kinds.POLL_JOIN

    def _needs(self, waiter: Actor) -> Iterable[Actor]:
        return (self,)

    def park(self) -> None:
        """Count as waiting in no queue, until `unpark`. The caller takes it out of its band."""
        self.parked = True

    def unpark(self) -> None:
        """Undo `park`. The caller wakes it."""
        self.parked = False

    # Cutting a wait short. `kill` and `dismiss` use `interrupt`, which uses `abandon_wait`.

    def add_cutoff(self, alarm: Alarm) -> None:
        """It has entered a `with timeout` block, which this alarm ends."""
        self.cutoffs += (alarm,)

    def remove_cutoff(self, alarm: Alarm) -> None:
        self.engine.clock.cancel(alarm)
        self.cutoffs = tuple([each for each in self.cutoffs if each is not alarm])

    def kill(self) -> None:
        """Raise `TaskletExit` in it: at once if it is a peer of the running tasklet."""
        if self.external is not None:
            self.external.cancel()
            return
        engine = self.engine
        me = engine.current
        are_peers = me.can_wait and me.dispatch.are_peers(me, self)
        if not self.dismiss(are_peers):
            me.after_call(False, OTHER_WORKERS)
        elif are_peers and isinstance(me, Task):
            me.defer(partial(me.turn_ring, self))
        elif engine.running:
            me.after_call(True, OTHER_WORKERS)
        else:
            engine.host.run_at_once(self)

    def dismiss(self, with_step: bool = False) -> bool:
        """Kill it with no switch. Return True if it is ready, and ends at its next turn.

        One that has not started ends at once, unless it is to do so `with_step`.
        """
        if self.external is not None:
            self.external.cancel()
            return False
        self.record(kinds.KILL)
        self.alerts = ()
        if self.call is None or with_step:
            return self.interrupt(TaskletExit())
        self.drop_out()
        self.record(kinds.RETIRE)
        self.retire()
        return False

    def interrupt(self, error: BaseException | None) -> bool:
        """End any wait or work, and have it raise the error next, if one is given.

        Return False if it still has its worker, and so is not in its band.
        """
        self.error = error
        if self.is_working:
            self.cancel_alarm()
            if self.work_left:
                self._count_work(self.done_of_part())
            super().on_alarm()
        if error is not None:
            self.work_left = 0
        if self.has_worker or self is self.engine.frozen:
            return False
        if self.is_waiting() or self.due is not None or self.parked:
            self.parked = False
            self._end_wait_and_wake()
        return True

    def _end_wait_and_wake(self) -> None:
        queue = self.waiting
        self.abandon_wait()
        self.wake()
        if queue is not None:
            queue.owner._make_way(self)

    def abandon_wait(self) -> None:
        """Leave any wait queues and the clock, and tell what it waited for."""
        queue = self.waiting
        self.end_wait()
        if queue is not None:
            queue.owner._abandoned()

    def drop_out(self) -> None:
        """Leave every queue, the clock and its worker."""
        self.work_left = 0
        self.abandon_wait()
        self.leave_queue()
        if self.has_worker and self in self.engine.resuming:
            self.engine.resuming.remove(self)
        self.dispatch.vacate(self)

    def on_alarm(self) -> None:
        """Its work, its timeout or its sleep has ended."""
        if self.is_working:
            if self.work_left:
                self._count_work(self.part)
            super().on_alarm()
        elif self.is_waiting():
            names = names_of(self.wait_queues())
            self.error = TimeoutError(f"{self.name} gave up waiting for {names}")
            self.record(kinds.TIMEOUT)
            self._end_wait_and_wake()
        else:
            self.wake()

    @property
    def gives_up(self) -> int | None:
        """The tick at which the clock ends its sleep, its work or its wait."""
        if self.due is not None or self.shielded or not self.is_waiting():
            return self.due
        return min([alarm.due for alarm in self.cutoffs if alarm.is_set], default=None)

    def needs(self) -> Iterable[Actor]:
        # Another scheduler can cancel any wait that is awaited, so such a wait proves nothing.
        can_be_cancelled = self.external is not None and self.is_async
        if self.waiting is None or can_be_cancelled or self.gives_up is not None:
            return ()
        return self.waiting.owner._needs(self)

    def turn_ring(self, target: Task) -> Any:
        """Run a ready peer now. The band turns like a ring and keeps its order, as in Stackless."""
        dispatch = self.dispatch
        if self.is_async and target.queue is not self.band:  # it has run since this was deferred
            return self.proceed(None, False)
        was_last = dispatch.is_last(target)
        if was_last:
            dispatch.add_front(self)
        else:
            dispatch.add_back(self)
        self.engine.recorder.placed(kinds.DISPLACED if was_last else kinds.YIELD, self.site())
        dispatch.turn_to(target, was_last)
        return self.suspend(kinds.AWAY, dispatch)

    # Work that a quantum or a preemption can cut short.

    def _part_allowed(self) -> int:
        left = self.quantum_left
        return self.work_left if left is None else min(self.work_left, left)

    def _set_alarm_for_part(self, done: int) -> None:
        fraction = self.work_fraction if self.part == self.work_left else 0.0
        self.engine.clock.set(self.alarm(), max(0, self.part - done), fraction)

    def done_of_part(self) -> int:
        return min(self.part, self.engine.clock.tick - self.part_began)

    def start_part(self) -> int:
        """Hold the worker for what the quantum allows, or give it up. Return the word for that."""
        self.part = self._part_allowed()
        if self.part <= 0:
            self.dispatch.add(self)
            return kinds.QUANTUM
        self._set_alarm_for_part(0)
        self.part_began = self.engine.clock.tick
        self.start_working()
        return kinds.WORK

    def work_on(self) -> None:
        self.engine.recorder.placed(self.start_part(), self.work_site)
        if not self.is_working:
            self.dispatch.tell_stop(self)

    def renew_quantum(self) -> None:
        """If it is running, ask the policy again how much more work its slice may do."""
        if not (self.has_worker or self.engine.current is self):
            return
        self.dispatch.grant_quantum(self)
        if self.is_working and self.work_left:
            done = self.engine.clock.tick - self.part_began
            if self.quantum_left is not None:
                self.quantum_left += done  # the part in hand has yet to be counted
            if self._part_allowed() != self.part:
                self.part = self._part_allowed()
                self._set_alarm_for_part(done)

    def _count_work(self, ticks: int) -> None:
        self.is_working = False  # or `worked` would count this part twice
        self.work_left -= ticks
        if self.quantum_left is not None:
            self.quantum_left -= ticks
        self.dispatch.charge(self, ticks)

    def preempt(self) -> None:
        dispatch = self.dispatch
        self.cancel_alarm()
        dispatch.vacate(self)
        self._count_work(self.done_of_part())
        dispatch.add_front(self)
        self.record(kinds.PREEMPT)
        dispatch.tell_stop(self)

    # Priority and deadline.

    def move_from(self, old: JobQueue) -> None:
        if self.waiting is not None:
            self.waiting.owner._reranked(self)
        elif old is not self.band:
            self._requeue(old)

    def _requeue(self, old: JobQueue) -> None:
        if self.engine.current is not self and old.discard(self):
            self.wake()

    def rerank(self, own: int | None = None) -> None:
        super().rerank(own)
        if self.dispatch.hooks.rank is not None:
            self._inherit_times(False)

    def set_deadline(self, deadline: float | None) -> None:
        self.own_deadline = deadline
        time = inf if deadline is None else deadline
        self.engine.recorder.valued(self.word + kinds.DEADLINE, time)
        self._inherit_times(True)

    def _least(self, what: str, own: float | None) -> float | None:
        """Return the least of its own "deadline" or "period", and those that its locks lend it."""
        least = own
        for lock in self.locks:
            lent: float | None = lock._lent(what)
            if least is None or (lent is not None and lent < least):
                least = lent
        return least

    def _inherit_times(self, is_new: bool) -> None:
        deadline = self.own_deadline
        if not self.engine.roster.first_rules:  # under which no deadline was inherited
            deadline = self._least("deadline", deadline)
        period = self._least("period", self.own_period)
        if is_new or deadline != self.effective_deadline or period != self.effective_period:
            self.effective_deadline, self.effective_period = deadline, period
            if self.waiting is not None:
                self.waiting.owner._pass_urgency()
            elif self.dispatch.hooks.rank is not None:
                self._requeue(self.band)
            self.dispatch.reconsider()


mark_bases(Task.run)
