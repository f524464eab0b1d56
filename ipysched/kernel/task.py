"""A tasklet as the engine sees it: its waits, its work, and how it is ended."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from types import CoroutineType
from typing import Any

from ..trace import kinds
from ..trace.kinds import GRANT, RUN, WAKE
from ..trace.trace import DAEMON
from .checks import TICKS
from .dispatch import Dispatch
from .errors import LimitExceeded, TaskletExit
from .limits import MOST_ASYNC, MOST_PLAIN
from .participant import Participant, names_of
from .queues import withdraw
from .waiting import Owner, WaitQueue


class Task(Participant, Owner):
    """At any time it is in one place: running, in its band, on wait queues, or on the clock."""

    __slots__ = (
        "__weakref__", "body", "call", "cases", "context", "face", "joiners", "result", "row",
        "run_word", "wake_word",
    )  # fmt: skip

    row: Any  # if it is set and not None, the label of the log's row that it was started for

    parked = False  # out of every queue, until it is woken
    cutoffs: tuple[Any, ...] = ()  # the alarms of the `with timeout` blocks that it is in
    deaf = ""  # why it cannot be sent alerts, if it cannot
    guardian: Any = None  # is offered its exception, and returns True if the run is not to fail
    guise: Any = None  # what the Stackless API shows of it
    estimate: float | None = None
    own_deadline: float | None = None
    deadline: float | None = None  # the same, or an earlier one that it inherits
    own_period: float | None = None
    period: float | None = None  # the same, or a shorter one that it inherits
    account: Any = None

    # These are set before they are read. Python is slow to read one that has a default here.
    ready_since: float
    rank: float
    # Where work is counted out in parts, in ticks: what this slice may still do, and the part in
    # hand with its start.
    allowance: int | None
    part: int
    began: int
    fraction: float  # of a tick, on top of `todo`
    work_site: int

    call: Any  # the function, its arguments and its keywords; None once it has started
    context: Any
    face: Any  # the user's `Tasklet`
    body: Any  # its coroutine

    @property
    def actor(self) -> Task:
        return self

    @property
    def priority(self) -> int:
        return self.level

    @property
    def remaining(self) -> float:
        return inf if self.estimate is None else max(0.0, round(self.estimate - self.worked, 9))

    @property
    def worked(self) -> float:
        in_hand = self.engine.clock.tick - self.began if self.holding and self.todo else 0
        return (self.spent + in_hand) / TICKS

    @property
    def waited(self) -> float:
        return round(self.engine.clock.now - self.ready_since, 9)

    def __repr__(self) -> str:
        return f"<tasklet {self.name}>"

    # Its beginning and end.

    def register(self, site: int, code: Any = None) -> None:
        """Join the run, without becoming ready."""
        roster = self.engine.roster
        if len(roster.tasks) >= roster.room:
            self._check_room()
        self.enlist(0 if self.weight else DAEMON, site, code)
        self.run_word = self.word + RUN
        self.wake_word = self.word + WAKE
        self.result: Any = None
        self.waiting = None
        self.cases: dict[WaitQueue, Any] | None = None  # in `select`: each queue, and its offer
        self.joiners: WaitQueue | None = None
        roster.tasks[self] = None
        roster.awaited += self.weight
        if self.stepped:
            roster.stepped += 1

    def _check_room(self) -> None:
        roster, most = self.engine.roster, self.engine.budget.limits.tasklets
        alive = total = len(roster.tasks)
        room = most or MOST_PLAIN  # within which neither kind can pass its limit
        if most is None:
            alive = roster.stepped if self.stepped else alive - roster.stepped
            most = MOST_ASYNC if self.stepped else MOST_PLAIN
        if alive >= most:
            raise LimitExceeded(
                f"{most:,} tasklets are alive, which is the limit. "
                "Let some end first, or raise it: Limits(tasklets=…).",
                limit="tasklets",
            )
        if total >= roster.foreseen:
            roster.foreseen = 2 * total + 16
            self.engine.host.allow_for(roster.foreseen)
        roster.room = min(roster.foreseen, room)

    def retire(self) -> None:
        roster = self.engine.roster
        self.ended = True
        if self.call is not None and type(self.call[0]) is CoroutineType:
            self.call[0].close()  # or Python warns that it was never awaited
        self.greenlet = self.call = self.context = self.body = self.face = None
        self.stack = self.value = self.error = None
        del roster.tasks[self]
        roster.awaited -= self.weight
        if self.stepped:
            roster.stepped -= 1
        if self.joiners is not None:
            self.wake_joiners()

    def wake_joiners(self) -> None:
        while self.joiners is not None and self.joiners.waiters:
            joiner = self.joiners.take()
            joiner.value = self.result
            joiner.wake()

    def drop_out(self) -> None:
        """Leave every queue, the clock and its worker."""
        self.todo = 0
        self.leave_queues()
        self.engine.clock.cancel(self)
        withdraw(self.band, self)
        if self.has_worker and self in self.engine.resuming:
            self.engine.resuming.remove(self)
        self.dispatch.vacate(self)

    def kill(self) -> None:
        """Raise `TaskletExit` in it: at once if it is a peer of the running tasklet."""
        engine = self.engine
        me = engine.current
        peers = me.can_wait and me.dispatch.are_peers(me, self)
        if not self.dismiss(peers):
            me.settle(False, False)
        elif peers:
            me.defer(lambda: me.turn_ring(self))
        elif engine.running:
            me.settle(True, False)
        else:
            engine.host.run_at_once(self)

    def dismiss(self, with_slice: bool = False) -> bool:
        """Kill it with no switch. Return True if it is ready, and ends at its next turn."""
        self.record(kinds.KILL)
        if self.alerts:
            self.alerts = ()
        if self.call is None or with_slice:
            return self.interrupt(TaskletExit())
        self.drop_out()
        self.record(kinds.RETIRE)
        self.retire()
        return False

    def interrupt(self, error: BaseException | None) -> bool:
        """End any wait or work, and have it raise an error next. False if it has a worker."""
        self.error = error
        if self.holding:
            self.engine.clock.cancel(self)
            if self.todo:
                self._count_work(min(self.part, self.engine.clock.tick - self.began))
            Participant.fire(self)
        if error is not None and self.todo:
            self.todo = 0
        if self.has_worker or self is self.engine.frozen:
            return False
        if self.armed or self.waiting is not None or self.due is not None or self.parked:
            self.parked = False
            self.engine.clock.cancel(self)
            self._give_up()
        return True

    def _give_up(self) -> None:
        queue = self.waiting
        self.leave_queues()
        self.wake()
        if queue is not None:
            queue.owner._make_way(self)

    # Becoming ready.

    def wake(self) -> None:
        """Join the back of its band."""
        if self.dispatch.alert:
            self.dispatch.add(self)
        else:
            self.band.append(self)
        self.engine.log.append(self.wake_word)

    def admit(self, resource: Any) -> None:
        """Wake as a holder of what it waited for."""
        self.value = True
        self.grant = resource
        if self.dispatch.alert:
            self.dispatch.add(self)
        else:
            self.band.append(self)
        self.engine.log.append(self.word + GRANT)

    def fire(self) -> None:
        """Its timer is due: the end of a sleep, of work, or of its timeout."""
        if self.holding:
            if self.todo:
                self._count_work(self.part)
            Participant.fire(self)
            return
        if self.armed:
            queues = self.cases or [self.waiting]
            self.error = TimeoutError(f"{self.name} gave up waiting for {names_of(queues)}")
            self.record(kinds.TIMEOUT)
            self._give_up()
        else:
            self.wake()

    def turn_ring(self, target: Task) -> Any:
        """Run a ready peer now. The ring turns and keeps its order, as in Stackless."""
        dispatch = self.dispatch
        if self.stepped and target not in self.band:  # the switch was put off, and is moot
            return self.proceed(None, False)
        last = self.band[-1] is target
        (dispatch.add_front if last else dispatch.add_back)(self)
        self.engine.recorder.placed(kinds.DISPLACED if last else kinds.YIELD, self.whereabouts())
        dispatch.turn_to(target, last)
        return self.suspend(kinds.AWAY, dispatch, 1, None)

    # Waiting.

    def wait(self, queue: WaitQueue, timeout: Any) -> Any:
        if timeout is not None:
            self.arm(timeout, [queue])
        return self.suspend(queue.word, self.dispatch, 3, queue)

    def arm(self, timeout: Any, queues: Any) -> None:
        """Set the timeout of a wait that is about to begin."""
        clock = self.engine.clock
        if timeout is True or not (timeout is None or clock.set_after(self, timeout, "a timeout")):
            self.check_timeout(timeout, queues)
        self.armed = True
        for queue in queues:
            queue.irregular = True

    def disarm(self, chosen: WaitQueue | None) -> None:
        """Undo its timeout, and the cases of its `select` that were not chosen."""
        self.armed = False
        if self.due is not None:
            self.engine.clock.cancel(self)
        for queue, offer in self.cases.items() if self.cases else ():
            if queue is chosen:
                self.value = offer
            else:
                queue.undo(self)

    def leave_queues(self) -> None:
        """Undo its wait."""
        queue, self.waiting = self.waiting, None
        if self.armed:
            self.disarm(None)
        self.cases = None
        if queue is not None:
            queue.undo(self)
            queue.owner._abandoned()

    @property
    def gives_up(self) -> int | None:
        """The tick at which the clock ends its sleep, its work or its wait."""
        if self.due is not None or not self.cutoffs or self.shielded:
            return self.due
        dues = (alarm.due for alarm in self.cutoffs if alarm.due is not None)
        return min(dues, default=None) if self.waiting is not None or self.armed else None

    def needs(self) -> Iterable[Any]:
        if self.waiting is None or self.gives_up is not None:
            return ()
        return self.waiting.owner._needs(self)  # type: ignore[no-any-return]

    # Work that a quantum or a preemption can cut short.

    def next_part(self) -> int:
        """Hold the worker for what the quantum allows, or give it up. Return the word for that."""
        allowance, clock = self.allowance, self.engine.clock
        if allowance is not None and allowance <= 0:
            self.dispatch.add(self)
            return kinds.QUANTUM
        self.part = self.todo if allowance is None else min(self.todo, allowance)
        clock.set(self, self.part, self.fraction if self.part == self.todo else 0.0)
        self.began = clock.tick
        return self.hold()

    def work_on(self) -> None:
        """Go on with its work, which needs none of its code."""
        self.engine.recorder.placed(self.next_part(), self.work_site)
        if not self.holding:
            self.dispatch.policy.on_stop(self)

    def renew_quantum(self) -> None:
        """If it is running, ask the policy again how much more work its slice may do."""
        clock = self.engine.clock
        if not (self.has_worker or self.engine.current is self):
            return
        self.dispatch.grant_quantum(self)
        if self.holding and self.todo:
            done = clock.tick - self.began
            if self.allowance is not None:
                self.allowance += done  # the part in hand has yet to be counted
            part = self.todo if self.allowance is None else min(self.todo, self.allowance)
            if part != self.part:
                clock.cancel(self)
                self.part = part
                clock.set(self, max(0, part - done), self.fraction if part == self.todo else 0.0)

    def _count_work(self, ticks: int) -> None:
        self.holding = False  # or `worked` would count this part twice
        self.todo -= ticks
        if self.allowance is not None:
            self.allowance -= ticks
        self.dispatch.charge(self, ticks)

    def preempt(self) -> None:
        """Lose its worker in the middle of work, and go to the front of its band."""
        clock, dispatch = self.engine.clock, self.dispatch
        clock.cancel(self)
        dispatch.vacate(self)
        self._count_work(min(self.part, clock.tick - self.began))
        dispatch.add_front(self)
        self.record(kinds.PREEMPT)
        dispatch.policy.on_stop(self)

    # Priority and deadline.

    def move(self, old: Any) -> None:
        if self.waiting is not None:
            self.waiting.owner._reranked(self)
        elif old is not self.band:
            self._requeue(old)

    def _requeue(self, old: Any) -> None:
        ready = self.due is None and self.engine.current is not self
        if ready and withdraw(old, self) is not None:
            self.wake()

    def set_deadline(self, deadline: float | None) -> None:
        self.own_deadline = deadline
        self.engine.recorder.valued(
            self.word + kinds.DEADLINE, inf if deadline is None else deadline
        )
        self._take_deadline(afresh=True)

    def rerank(self, own: int | None = None) -> None:
        super().rerank(own)
        if self.dispatch.ranked:
            self._take_deadline(afresh=False)

    def _least(self, what: str, own: float | None) -> float | None:
        values = own, *(lock._lent(what) for lock in self.locks)
        return min((each for each in values if each is not None), default=None)

    def _take_deadline(self, afresh: bool) -> None:
        deadline = self.own_deadline
        if not self.engine.roster.first_rules:
            deadline = self._least("deadline", deadline)
        period = self._least("period", self.own_period)
        if afresh or deadline != self.deadline or period != self.period:
            self.deadline, self.period = deadline, period
            if self.waiting is not None:
                self.waiting.owner._pass_urgency()
            elif self.dispatch.ranked:
                self._requeue(self.band)
            self.dispatch.attend()

    def give_up_turn(self) -> Dispatch | None:
        """Return who has the next pick after `schedule()`, when other workers are due now."""
        agenda = self.engine.agenda
        if not agenda or agenda[-1] is not self.dispatch:
            agenda.append(self.dispatch)
        return None

    # As the owner of its joiners' queue.

    def _needs(self, waiter: Task) -> Iterable[Task]:
        return (self,)

    def _polled(self) -> int:
        return self.word + kinds.POLL_JOIN
