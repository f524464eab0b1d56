"""The scheduling loop.

There is no loop on a stack of its own. Whoever gives up a worker works out who is next, and
switches straight to that greenlet. A call costs a tenth of a whole message, so the functions that
every step goes through are long, and make few.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Sequence
from heapq import heappop
from time import perf_counter
from typing import TYPE_CHECKING, Any

from ..trace import kinds
from ..trace.kinds import ELAPSED, TIME
from .actor import Actor
from .checks import TICKS, ticks_of
from .choices import order_alarms, order_workers
from .current import here
from .dispatcher import Dispatch
from .pacing import Pacing

if TYPE_CHECKING:
    from greenlet import greenlet

    from .tasklet import Tasklet
    from .waiting import WaitQueue


MOST_LONELY_WORK = 1000


def names_of(queues: Iterable[WaitQueue]) -> str:
    return " or ".join(repr(queue.owner.name) for queue in queues)


class Engine(Pacing):
    """One run."""

    __slots__ = ()

    def switch(self, me: Any, word: int, dispatch: Dispatch | None) -> None:
        """Record why `me` stops, and run others until its turn. `dispatch` has the first pick."""
        if self.detailed:
            self.note_stop(me, word, sys._getframe(2))
        job: Any
        log = self.log
        log.append(word)
        if dispatch is not None and dispatch.express and self.fuel:
            # What `choose` would come to, in the most common case.
            self.fuel -= 1
            self.current = job = dispatch.express.popleft()
            if self.wall:
                log.append(ELAPSED)
                self.times.append(perf_counter() - self.clock.origin)
            log.append(job.run_word)
        else:
            job = self.choose(dispatch)
        if job is not me:
            job = job.greenlet  # a parked stack must not keep another's result alive
            if job is None:
                here.carriers.start()
            else:
                job.switch()
        if me.error is not None:
            me.raise_error()

    def wait(self, me: Tasklet, queue: WaitQueue, timeout: float | None) -> None:
        """Wait on one queue. Channels and locks do this in line."""
        if timeout is not None or not me.can_wait:
            self.arm(me, timeout, [queue])
        queue.waiters.append(me)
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
        for queue in queues:
            queue.irregular = True
        if ticks is not None:
            self.clock.set(me, ticks)

    def hand_over(self, me: Tasklet, queue: WaitQueue, value: Any, favour: int) -> Any:
        """Swap a value with a queue's first waiter, and decide who runs.

        `favour` is 1 if the channel prefers the waiter, and 2 under `schedule_all`.
        """
        partner = queue.take() if queue.irregular else queue.waiters.popleft()
        partner.waiting = None
        theirs = partner.value
        partner.value = value
        dispatch = me.dispatch
        if (
            favour
            and me.can_wait
            and (me.band is partner.band if dispatch.plain else dispatch.are_peers(me, partner))
        ):
            if favour == 1:
                self.log.append(partner.wake_word + 1)  # FRONT
                me.band.appendleft(partner)
                if not dispatch.plain:
                    dispatch.favour(partner)
            else:
                partner.wake()
            me.band.append(me)
            if dispatch.alert:
                dispatch.notice(me)
            self.switch(me, kinds.HAND_OVER, dispatch)
        else:
            self.log.append(partner.wake_word)
            partner.band.append(partner)
            if partner.dispatch.alert:
                partner.dispatch.notice(partner)
            if me.band is not dispatch.express:
                self.scheduling_point(me)
        return theirs

    def turn_ring(self, me: Tasklet, target: Tasklet) -> None:
        """Run a ready peer now. The ring turns and keeps its order, as in Stackless."""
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

    def hold(self, me: Actor) -> None:
        """Keep the worker until the alarm that has just been set."""
        dispatch = me.dispatch
        me.holding = me.has_worker = True
        dispatch.free -= 1
        if not dispatch.plain:
            dispatch.holders[me] = None
            dispatch.taken.add(me.worker)
        self.switch(me, kinds.WORK, None if dispatch.simple else dispatch)

    def carry(self, carrier: greenlet) -> greenlet:
        """Run jobs on this greenlet while they are new. Return the greenlet that must run next."""
        job = self.current
        while job.greenlet is None:
            job = self.choose(job.main(carrier))
        following: greenlet = job.greenlet
        return following

    def choose(self, dispatch: Dispatch | None, settled: bool = False) -> Any:
        """Make the next job current and return it. `outside` means that the run has stopped.

        A dispatcher keeps the turn while it has something to start. Then come the workers whose
        work is done, then the other dispatchers, and only then does time move.
        """
        self.current = self.outside
        clock, log = self.clock, self.log
        try:
            if self.wall and self.stop is None:
                self.read_wall()
            while self.stop is None:
                if self.chooser is not None:
                    dispatch = dispatch if settled else order_workers(self, dispatch)
                    settled = False
                if dispatch is not None:
                    if dispatch.plain:
                        for band in dispatch.queues:
                            if band and dispatch.free:
                                if not self.fuel and self._checkpoint():
                                    break
                                self.fuel -= 1
                                self.current = job = band.popleft()
                                log.append(job.run_word)
                                return job
                    elif dispatch.pool and self.resuming and self.chooser is None:
                        self.agenda.appendleft(dispatch)
                        dispatch = None
                        continue
                    elif dispatch.can_start() and (self.fuel or not self._checkpoint()):
                        job = dispatch.take()
                        self.fuel -= 1
                        self.current = job
                        log.append(job.run_word)
                        return job
                    if self.stop is not None:
                        break
                    dispatch.idle = dispatch.alert = True
                    dispatch = None

                if self.resuming:
                    alarm = self.resuming.popleft()
                    alarm.dispatch.vacate(alarm)
                    log.append(alarm.resume_word)
                    self.current = alarm
                    return alarm
                if self.agenda:
                    dispatch = self.agenda.popleft()
                    continue

                self.credit -= 1
                if not (
                    (self.credit and clock.live and clock.heap[0] <= clock.horizon)
                    or self._may_advance()
                ):
                    continue
                due = heappop(clock.heap)
                alarm = clock.buckets.pop(due, None)
                if alarm is None:
                    continue
                clock.tick = due
                clock.now = now = due / TICKS
                log.append(TIME)
                self.times.append(now)
                if not self.fuel or type(alarm) is dict or alarm.armed or not alarm.dispatch.plain:
                    self._fire(due, alarm)
                    continue
                # One sleep or work ends alone, so the way through the agenda is known.
                alarm.due = None
                clock.live -= alarm.weight
                home = alarm.dispatch
                if alarm.holding:
                    alarm.holding = alarm.has_worker = False
                    home.free = 1
                    log.append(alarm.resume_word)
                elif home.free:
                    self.fuel -= 1
                    log.append(alarm.wake_word)
                    log.append(alarm.run_word)
                    home.idle = home.alert = False
                else:
                    alarm.wake()
                    continue
                self.current = alarm
                return alarm
        except BaseException as error:  # a user's policy, or a second interrupt
            self.abort(error, "while the scheduler was picking")
        self.turn = dispatch
        return self.outside

    def decide(self, what: str, options: Sequence[Any]) -> int:
        """Return the index of the option to take, where a real system could take any."""
        if self.chooser is None or len(options) < 2:
            return 0
        index = self.chooser(what, options)
        if index:
            self.log.append(kinds.DEPARTURE)
        return index

    def _may_advance(self) -> bool:
        """Nothing is ready. Say whether the clock may jump ahead; if not, stop or wait."""
        clock = self.clock
        if not clock.live and not self._needs_daemons():
            self.credit += 1
            return not self.halt("blocked" if self.awaited else "finished", "")
        if not self.credit and (reason := self._overdue()):
            return not self.halt("paused", reason)
        while clock.heap[0] not in clock.buckets:
            heappop(clock.heap)
        due = clock.heap[0]
        if self.wall:
            self._sleep_until(due)
            return False
        if due > self.until:
            if self.until > clock.tick:
                clock.tick, clock.now = self.until, self.until / TICKS
                self._stamp(TIME)
            return not self.halt("paused", self._overdue() or self._reached_until())
        return True

    def _fire(self, due: int, bucket: Any) -> None:
        alarms = bucket if type(bucket) is dict else [bucket]
        for alarm in alarms if self.chooser is None else order_alarms(self, alarms):
            if alarm.due == due:
                alarm.due = None
                self.clock.live -= alarm.weight
                try:
                    alarm.fire()
                except Exception as error:
                    self.abort(error, "while a timer was delivering a message")

    def _needs_daemons(self) -> bool:
        """A daemon's work goes on while anyone may be waiting for its worker or its result.

        One that has worked many times over with nobody hearing from it has no result to give.
        """
        busy = [each for each in self.dispatches.values() if each.free < each.workers]
        if not busy:
            return False
        since, lonely = self.daemons_alone
        recent = self.log[max(0, since - self.recorder.flushed) :]
        heard = any(kinds.SEND <= word & kinds.MASK <= kinds.POST for word in recent)
        self.daemons_alone = len(self.recorder), 0 if heard else lonely + 1
        awaited = self.awaited and self.daemons_alone[1] < MOST_LONELY_WORK
        return any(awaited or any(dispatch.queues) for dispatch in busy)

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
                self._fire(due, clock.buckets.pop(due))

    def _sleep_until(self, due: int) -> None:
        # In short naps, because only the scheduler's own code may notice a request to pause.
        while (left := min(due, self.until) / TICKS - self.clock.read()) > 0 and not self.request:
            time.sleep(min(left, 0.005))
        self.read_wall(TIME)
        if self.request or due > self.until:
            self.halt("paused", self.request or self._reached_until())


NO_ENGINE = Engine()  # of a resource that has not been used yet
NO_ENGINE.closed = True
