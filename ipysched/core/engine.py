"""The scheduling loop.

There is no loop on a stack of its own. Whoever gives up a worker works out who is next, and
switches straight to that greenlet.
"""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from heapq import heappop
from math import inf
from random import Random
from threading import get_ident
from time import perf_counter
from typing import TYPE_CHECKING, Any

from . import kinds
from .actor import Actor
from .checks import TICKS, ticks_of
from .choices import Chooser, order_alarms, order_workers
from .clock import Clock
from .current import here
from .dispatcher import Dispatch, Dispatcher, withdraw
from .kinds import ELAPSED, TIME
from .limits import Limits
from .places import place_of, without_scheduler
from .policies import Policy, Strict
from .recorder import CHUNK, Recorder
from .text import brief, clock_text

if TYPE_CHECKING:
    from greenlet import greenlet

    from .tasklet import Tasklet
    from .waiting import WaitQueue

STRIDE = 256  # steps between looks at the rare things; Python allocates no int up to this


def names_of(queues: Iterable[WaitQueue]) -> str:
    return " or ".join(repr(queue.owner.name) for queue in queues)


class Engine:
    """One run: its dispatchers, clock and recorder, and who is running."""

    __slots__ = (
        "__weakref__", "agenda", "awaited", "chooser", "clock", "closed", "context", "credit",
        "current", "declared", "detailed", "dispatches", "facade", "failure", "frozen", "fuel", "granted",
        "implicit", "last_step", "limits", "log", "main", "newcomers", "on_close", "outside",
        "polls", "random_state", "recorder", "request", "resuming", "running", "seed", "shelf",
        "start", "stop", "streams", "tasklets", "thread", "times", "turn", "until", "wall",
    )  # fmt: skip

    def __init__(
        self,
        policy: Policy | None = None,
        *,
        workers: int = 1,
        seed: int | None = None,
        wall: bool = False,
        trace: bool = True,
        limits: Limits = Limits(),  # noqa: B008 - frozen
        chooser: Chooser | None = None,
        implicit: bool = False,
    ) -> None:
        self.seed, self.limits, self.chooser = seed, limits, chooser
        self.implicit = implicit  # a thread's default, which nobody asked for
        self.facade: Any = None  # its public Scheduler
        self.thread = get_ident()
        self.recorder = Recorder(trace, limits.detail)
        self.log, self.times = self.recorder.log, self.recorder.clock
        self.detailed = self.recorder.detail > 0
        self.clock = Clock(wall)
        self.wall = self.polls = wall  # polls: timers can come due between any two slices

        self.main = Dispatch(self, "main", policy or Strict(), workers)
        self.dispatches: dict[Dispatcher | None, Dispatch] = {None: self.main}
        self.declared: dict[str, Dispatcher] = {}
        self.agenda: deque[Dispatch] = deque()  # those that may have something to start
        self.resuming: deque[Any] = deque()  # actors whose work is done

        self.outside = Actor("", 0)
        self.outside.id, self.outside.band, self.outside.dispatch = 0, deque(), self.main
        self.current: Any = self.outside
        self.tasklets: dict[Tasklet, None] = {}  # alive, oldest first
        self.awaited = 0  # of those, the ones that are not daemons

        self.fuel = self.granted = 0  # steps until the next checkpoint, and up to it
        self.credit = STRIDE  # other operations until the next one
        self.until: float = inf  # a tick
        self.last_step: float = inf
        self.start = (0, 0)  # steps and words when run() was called
        self.request: str | None = None  # a reason to pause soon; any thread may set it
        self.stop: tuple[str, str] | None = None  # the status, and the reason
        self.failure: BaseException | None = None
        self.turn: Dispatch | None = None  # whose turn it was at a pause
        self.frozen: Actor | None = None  # paused in the middle of its code
        self.running = self.closed = False

        self.streams: dict[str | None, Random] = {}
        self.random_state: Any = None
        self.context: Any = None  # the one that handlers run in
        self.shelf: dict[Any, list[Any]] = {}  # contents of resources that another engine has used
        self.newcomers: dict[Any, Callable[[Engine], None]] = {}  # made since the last run
        self.on_close: dict[Any, None] = {}  # each is closed with the run

    @property
    def steps(self) -> int:
        return self.granted - self.fuel

    def check_thread(self) -> None:
        if self.thread != get_ident():
            raise RuntimeError(
                "this scheduler belongs to another thread: use it from the thread that made it"
            )

    def check_idle(self) -> None:
        self.check_thread()
        if self.running:
            raise RuntimeError(
                "the scheduler is running, so a tasklet or handler cannot run, restart or close it: "
                "use schedule() to let others run, or join() to wait for one"
            )

    def stream(self, name: str | None) -> Random:
        """Return the named source of random numbers. None is the scheduler's own."""
        if name not in self.streams:
            self.streams[name] = Random(None if self.seed is None else repr((self.seed, name)))
        return self.streams[name]

    def declare(self, dispatcher: Dispatcher) -> None:
        """Let a dispatcher be found by its name."""
        assert dispatcher.name is not None
        if not self.implicit and dispatcher.name in self.declared:
            raise ValueError(f"there is a dispatcher {dispatcher.name!r} already: use another name")
        if dispatcher.name == "main":
            if self.main.used:
                raise ValueError("the dispatcher 'main' is in use: make it before any tasklet")
            self.main.configure(dispatcher.policy, dispatcher.workers)
            self.dispatches[dispatcher] = self.main
        self.declared[dispatcher.name] = dispatcher
        self.dispatch_of(dispatcher)

    def dispatch_of(self, dispatcher: Dispatcher | str | None) -> Dispatch:
        if isinstance(dispatcher, str):
            if dispatcher != "main" and dispatcher not in self.declared:
                raise ValueError(
                    f"there is no dispatcher {dispatcher!r}: make it first, or use one of "
                    f"{', '.join(dict.fromkeys(['main', *self.declared]))}"
                )
            dispatcher = self.declared.get(dispatcher)
        elif dispatcher is not None and not isinstance(dispatcher, Dispatcher):
            raise TypeError(f"a dispatcher is a Dispatcher or its name, not {brief(dispatcher)}")
        if dispatcher is not None and dispatcher not in self.dispatches:
            name = dispatcher.name or f"private {len(self.dispatches)}"
            self.dispatches[dispatcher] = Dispatch(
                self, name, dispatcher.policy, dispatcher.workers
            )
        return self.dispatches[dispatcher]

    # Giving up a worker

    def switch(self, me: Any, word: int, dispatch: Dispatch | None) -> None:
        """Record why `me` stops, and run others until its turn. `dispatch` has the first pick."""
        log = self.log
        log.append(word)
        if dispatch is not None and (band := dispatch.express) and self.fuel:
            # What `choose` would come to, in the most common case.
            self.fuel -= 1
            if self.wall:
                log.append(ELAPSED)
                self.times.append(perf_counter() - self.clock.origin)
            self.current = job = band.popleft()
            log.append(job.run_word)
        else:
            if self.detailed and (place := place_of(sys._getframe(2))):
                self.recorder.places[self.recorder.flushed + len(log) - 1] = place
            job = self.choose(dispatch)
        if job is not me:
            following = job.greenlet
            del job  # or a parked stack would keep a finished tasklet's result alive
            if following is None:
                here.carriers.start()
            else:
                following.switch()
        if me.error is not None:
            me.raise_error()

    def wait(self, me: Tasklet, queue: WaitQueue, timeout: float | None, offer: Any = None) -> None:
        """Wait on one queue, with a value on offer."""
        if timeout is not None or not me.can_wait:
            self.arm(me, timeout, [queue])
        if self.detailed and queue.word & kinds.MASK == kinds.WAIT_SEND:
            self.describe(offer)
        queue.waiters.append(me)
        me.value = offer
        me.waiting = queue
        self.switch(me, queue.word, me.dispatch)

    def arm(self, me: Tasklet, timeout: float | None, queues: Iterable[WaitQueue]) -> None:
        """Check that `me` may wait, and set its timeout."""
        ticks = None if timeout is None else ticks_of(timeout, "a timeout")
        if ticks == 0:
            raise TimeoutError(f"{names_of(queues)} is not ready, and the timeout is 0")
        if not me.can_wait:
            raise me.refusal(f"wait for {names_of(queues)}")
        me.armed = True
        if ticks is not None:
            self.clock.set(me, ticks)

    def hand_over(
        self, me: Tasklet, queue: WaitQueue, value: Any, favour: int, buffer: Any = None
    ) -> Any:
        """Swap a value with a queue's first waiter, and decide who runs.

        `favour` is 1 if the channel prefers the waiter, and 2 under `schedule_all`. With a
        `buffer`, the waiter's value goes there.
        """
        partner = queue.take()
        value, partner.value = partner.value, value
        if buffer is not None:
            buffer.append(value)
        dispatch = me.dispatch
        if favour > 0 and me.can_wait and dispatch.are_peers(me, partner):
            if favour == 1:
                self.log.append(partner.wake_word + 1)  # FRONT
                dispatch.favour(partner)
            else:
                partner.wake()
            self.go_to_back(me, kinds.HAND_OVER)
        else:
            partner.wake()
            if me.band is not dispatch.express:
                self.scheduling_point(me)
        return value

    def go_to_back(self, me: Tasklet, word: int) -> None:
        me.ready_since = self.clock.now
        me.band.append(me)
        self.switch(me, word, me.dispatch)

    def turn_ring(self, me: Tasklet, target: Tasklet) -> None:
        """Run a ready peer now. The ring of ready tasklets turns and keeps its order, as in Stackless."""
        last = me.band[-1] is target
        (me.band.appendleft if last else me.band.append)(me)
        me.ready_since = self.clock.now
        self.log.append(kinds.DISPLACED if last else kinds.YIELD)
        me.dispatch.turn_to(target, last)
        self.switch(me, kinds.ACTOR, me.dispatch)

    def scheduling_point(self, me: Tasklet) -> None:
        """Give way, and keep the front of its band, if the policy says so."""
        self.credit -= 1
        if not self.credit:
            self.tend()
        dispatch = me.dispatch
        if me.band is not dispatch.express and me.can_wait and dispatch.must_give_way(me):
            dispatch.push_front(me)
            self.switch(me, kinds.DISPLACED, dispatch)

    def hold(self, me: Actor, ticks: int) -> None:
        """Keep the worker while time passes."""
        dispatch = me.dispatch
        self.clock.set(me, ticks)
        me.holding = True
        dispatch.holders.append(me)
        dispatch.free.remove(me.worker)
        self.switch(me, kinds.WORK, None if dispatch.plain else dispatch)

    def suspend(self, reason: str) -> None:
        """Pause in the middle of the current slice."""
        me = self.frozen = self.current
        self.halt("paused", reason)
        self.outside.greenlet.switch()
        if me.error is not None:
            me.raise_error()

    def carry(self, carrier: greenlet) -> greenlet:
        """Run jobs on this greenlet while they are new. Return the greenlet that must run next."""
        job = self.current
        while job.greenlet is None:
            job = self.choose(job.main(carrier))
        following: greenlet = job.greenlet
        return following

    # Choosing

    def choose(self, dispatch: Dispatch | None, settled: bool = False) -> Any:
        """Make the next job current and return it. `outside` means that the run has stopped.

        A dispatcher keeps the turn while it has something to start. Then come the workers whose
        work is done, then the other dispatchers, and only then does time move.
        """
        self.current = self.outside
        if self.stop is not None:
            self.turn = dispatch
            return self.outside
        try:
            if self.wall:
                self.read_wall()
            while True:
                if self.chooser is not None and not settled:
                    dispatch = order_workers(self, dispatch)
                settled = False
                if dispatch is not None:
                    if dispatch.plain:
                        for band in dispatch.queues:
                            if band and dispatch.free:
                                if not self.fuel and self._checkpoint(dispatch):
                                    return self.outside
                                job = band.popleft()
                                break
                        else:
                            job = None
                    elif dispatch.pool and self.resuming and self.chooser is None:
                        self.agenda.appendleft(dispatch)
                        dispatch = None
                        continue
                    elif dispatch.can_start():
                        if not self.fuel and self._checkpoint(dispatch):
                            return self.outside
                        job = dispatch.take()
                    else:
                        job = None
                    if job is not None:
                        self.fuel -= 1
                        self.log.append(job.run_word)
                        self.current = job
                        return job
                    dispatch.idle = dispatch.alert = True
                if self.resuming:
                    self.current = actor = self.resuming.popleft()
                    actor.dispatch.free.add(actor.worker)
                    self.log.append(actor.resume_word)
                    return actor
                if self.agenda:
                    dispatch = self.agenda.popleft()
                elif self._advance():
                    return self.rest()
                else:
                    dispatch = self.agenda.popleft() if self.agenda and not self.resuming else None
        except BaseException as error:  # a user's policy, or a second interrupt
            self.turn = dispatch
            self.abort(error, "while the scheduler was picking")
            return self.outside

    def rest(self) -> Any:
        """Return who runs once the run has stopped."""
        return self.outside

    def decide(self, what: str, options: Sequence[Any]) -> int:
        """Return the index of the option to take, where a real system could take any."""
        if self.chooser is None or len(options) < 2:
            return 0
        index = self.chooser(what, options)
        if index:
            self.log.append(kinds.DEPARTURE)
        return index

    def _advance(self) -> bool:
        """Move the clock to the next timers and fire them. True if the run stops instead."""
        clock = self.clock
        if not clock.live and not self._needs_daemons():
            return self.halt("blocked" if self.awaited else "finished", "")
        self.credit -= 1
        if not self.credit and (reason := self._overdue()):
            return self.halt("paused", reason)
        heap, buckets = clock.heap, clock.buckets
        while heap[0] not in buckets:
            heappop(heap)
        due = heap[0]
        if self.wall:
            return self._sleep_until(due)
        if due > self.until:
            if self.until > clock.tick:
                clock.tick = int(self.until)
                clock.now = clock.tick / TICKS
                self._stamp(TIME)
            return self.halt("paused", self._overdue() or self._reached_until())
        clock.tick = due
        clock.now = due / TICKS
        self.log.append(TIME)
        self.times.append(clock.now)
        self._fire(heappop(heap))
        return self.stop is not None

    def _fire(self, due: int) -> None:
        clock = self.clock
        alarms: Any = clock.buckets.pop(due)
        if self.chooser is not None:
            alarms = order_alarms(self, alarms)
        for alarm in alarms:
            if alarm.due == due:
                alarm.due = None
                clock.live -= alarm.weight
                try:
                    alarm.fire()
                except Exception as error:
                    self.abort(error, "while a timer was delivering a message")

    def _needs_daemons(self) -> bool:
        """A daemon's work goes on while anyone may be waiting for its result or its worker."""
        return any(
            dispatch.holders and (self.awaited or any(dispatch.queues))
            for dispatch in self.dispatches.values()
        )

    def _stamp(self, word: int) -> None:
        self.log.append(word)
        self.times.append(self.clock.now)

    def read_wall(self, word: int = ELAPSED) -> None:
        clock = self.clock
        clock.read()
        self._stamp(word)
        while clock.heap and clock.heap[0] <= min(clock.tick, self.until):
            if (due := heappop(clock.heap)) in clock.buckets:
                self._stamp(TIME)
                self._fire(due)

    def _sleep_until(self, due: int) -> bool:
        # In short naps, because only the scheduler's own code may notice a request to pause.
        while (left := min(due, self.until) / TICKS - self.clock.read()) > 0 and not self.request:
            time.sleep(min(left, 0.005))
        self.read_wall(TIME)
        if self.request or due > self.until:
            return self.halt("paused", self.request or self._reached_until())
        return self.stop is not None

    # Stopping

    def halt(self, status: str, reason: str) -> bool:
        if self.stop is None or status == "failed":
            self.stop = status, reason
        self.granted -= self.fuel
        self.fuel = 0
        return True

    def abort(self, error: BaseException, where: str) -> None:
        """End the run with an exception, which run() raises."""
        if self.failure is None:
            error.add_note(f"Raised {where}, at time {clock_text(self.clock.now)}.")
            self.failure = error.with_traceback(without_scheduler(error.__traceback__))
            self.halt("failed", f"{brief(error)} {where}")

    def fail(self, tasklet: Tasklet, error: BaseException) -> None:
        """A tasklet has ended with an exception."""
        # A RecursionError or a second interrupt can strike half-way into a wait.
        if self.current not in (tasklet, self.outside):
            self.current.actor.band.appendleft(self.current)
        tasklet.leave_queues()
        self.clock.cancel(tasklet)
        withdraw(tasklet.band, tasklet)
        if tasklet in tasklet.dispatch.holders:
            tasklet.dispatch.holders.remove(tasklet)
        tasklet.dispatch.free.add(tasklet.worker)
        self.log.append(tasklet.resume_word)
        self.recorder.write(kinds.FAILED, brief(error))
        self.abort(error, f"in tasklet {tasklet.name!r}")

    def break_down(self, error: BaseException) -> greenlet:
        """An exception has come out of a carrier. Return the greenlet that must hear of it."""
        self.abort(error, "inside the scheduler")
        driver: greenlet = self.outside.greenlet
        return driver

    def describe(self, value: object) -> None:
        self.recorder.describe(value)
        self.detailed = self.recorder.detail > 0

    def tend(self) -> None:
        """See to the limits from inside a slice that goes on and on."""
        reason = self._overdue()
        if reason and self.running and self.current is not self.outside:
            self.suspend(reason)

    def _checkpoint(self, dispatch: Dispatch) -> bool:
        """Grant more steps, or stop and return True."""
        done = self.granted
        if self.stop is not None:
            reason: str | None = self.stop[1]
        elif done >= self.last_step:
            reason = f"after {done:,} step{'s' * (done != 1)}, as asked"
        elif self.clock.tick > self.until:
            reason = self._reached_until()
        else:
            reason = self._overdue()
        if reason is not None:
            self.turn = dispatch
            return self.halt("paused", reason)
        if self.detailed or self.polls:
            self.fuel = 1
            self.recorder.detail -= 1
            self.detailed = self.recorder.detail > 0
        else:
            budget = inf if self.limits.steps is None else self.start[0] + self.limits.steps
            self.fuel = int(min(STRIDE, self.last_step - done, budget - done))
        self.granted += self.fuel
        return False

    def _reached_until(self) -> str:
        return f"at time {clock_text(self.until / TICKS)}, as asked"

    def _overdue(self) -> str | None:
        """Pack the trace if it is time to, and return the reason to pause, if there is one."""
        self.credit = STRIDE
        limits, recorder = self.limits, self.recorder
        if self.request is not None:
            return self.request
        if limits.steps is not None and (
            self.steps - self.start[0] >= limits.steps
            or len(recorder) - self.start[1] >= 10 * limits.steps + CHUNK
        ):
            return f"the budget of {limits.steps:,} steps is spent, so the model may be endless"
        if len(self.log) < CHUNK:
            return None
        recorder.flush()
        if recorder.recording and recorder.flushed >= limits.events:
            return f"the trace has reached its limit of {limits.events:,} events"
        queued = sum(len(queue) for each in self.dispatches.values() for queue in each.queues)
        if queued + self.clock.live > limits.backlog:
            return f"the backlog has passed its limit of {limits.backlog:,} demands and timers"
        return None


NO_ENGINE = Engine()  # of a resource that has not been used yet
NO_ENGINE.closed = True
