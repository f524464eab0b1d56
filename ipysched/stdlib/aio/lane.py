"""An asyncio task as the trace and the scheduler's own primitives see it."""

from __future__ import annotations

import weakref
from heapq import heappush
from types import CoroutineType, SimpleNamespace
from typing import Any

from ...kernel.errors import TaskletExit
from ...trace import kinds
from ...trace.kinds import ACTOR, END, GRANT, JOIN, MASK, SLEEP, WAIT, WAKE, YIELD
from .operations import Operator

_GRANT_TO_WAIT = WAIT - GRANT
OPAQUE = SimpleNamespace(cr_await=None)  # stands for a coroutine that has no line to show


class Lane(Operator):
    """It stands in the loop's own queue in place of the handle for its task's next step."""

    # An object that has no `__dict__` yet is quicker to call, so most lanes must never need one.
    __slots__ = (
        "args", "callback", "children", "finder", "followers", "granted", "guest", "inmost", "leaf",
        "plain", "site", "until", "where",
    )  # fmt: skip

    _cancelled = False
    _source_traceback = None

    def __init__(self, pump: Any, task: Any, body: Any, base: int) -> None:
        """`base` is what `Ledger.base_of` says of the code of the task's coroutine, `body`."""
        self.pump = pump
        self.engine = pump.engine
        self.dispatch = pump.dispatch
        self.band = pump.band
        self.task = task
        self.body = body
        self.base = base
        self.inmost = body if base != 0 else OPAQUE
        self.site = self.where = abs(base)
        self.weight = 1
        self.ended = self.announced = self.granted = False
        self.children = self.followers = ()
        self.callback = self.future = self.plain = self.finder = None
        self.guest = self.joiners = self.leaf = self.result = self.greenlet = None

    callback: Any  # of its next step, once that is queued
    children: Any  # the tasks that must all end before it goes on
    finder: Any  # its future, what finds those in a frame's variables, and the frame
    followers: Any  # the lanes that are joining it as one of their `children`
    granted: bool  # the trace says that it holds the lock that it waited for
    plain: Any  # its `future`, if `wants` is all that there is to say of a wait on that
    guest: Any  # the async tasklet that it has taken over from
    inmost: Any  # the coroutine in which it last stopped, whose code begins at `site`
    leaf: Any  # asyncio's code that it awaited there, and that never awaits the user's
    where: int  # the site at which it last stopped
    args: Any
    until: float  # at which its last timer is due

    @property
    def _callback(self) -> Any:
        return self.callback or getattr(self.task, "get_name", None)  # asyncio's debug mode asks

    @property
    def thread(self) -> Any:
        return self.pump.caller.thread

    @property
    def started_by(self) -> Any:
        return self.pump.caller.started_by

    def rename(self, name: str) -> None:
        """Take the name that its task has been given."""
        if name != self.stem and is_given(name):
            recorder = self.engine.recorder
            if recorder.actor_names.uses.get(self.stem) == self.number:
                recorder.actor_names.uses[self.stem] -= 1  # the next of that name leaves no gap
            recorder.names[self.id] = self.stem = name
            recorder.numbers[self.id] = self.number = recorder.actor_names.next(name)

    # A step.

    def _run(self) -> None:
        """Only the standard loop's own round calls this."""
        self.pump.queue.appendleft(self)
        self.pump.run_rounds(1)

    def end_step(self) -> None:
        """Record what it has stopped for."""
        engine = self.engine
        if self.callback is not None:
            word = YIELD
        elif self.ended:
            return
        elif (waiter := self.task._fut_waiter) is None:
            self.finish()
            return
        else:
            word = self.wants if waiter is self.plain else self._word_for(waiter)
        if engine.wall:
            self.pump.end_real_step(self, word)
        else:
            engine.log.append(word)
        if engine.sites is not None:
            # Most often it has stopped in the same coroutine as before, and awaits the same.
            awaited = self.inmost.cr_await
            code = awaited.cr_code if type(awaited) is CoroutineType else type(awaited)
            if code is not self.leaf:
                self.leaf = code if id(code) in self.pump.leaves else None
                if self.leaf is None and not self._find_inmost():
                    engine.sites.append(self.where)
                    return
            self.where = self.site + self.inmost.cr_frame.f_lasti
            engine.sites.append(self.where)

    def _find_inmost(self) -> bool:
        """Find the innermost coroutine of the user's, or else of a library's. Say if it has one."""
        best, inmost, bases = self.base, self.body, self.pump.bases
        inner = inmost.cr_await
        while type(inner) is CoroutineType:
            try:
                base = bases[id(inner.cr_code)]
            except KeyError:
                base = self.pump.ledger.base_of(inner.cr_code)
            if base > 0 or (base < 0 and best <= 0):
                best, inmost = base, inner
            elif base == 0 and id(inner.cr_code) in self.pump.leaves:
                break
            inner = inner.cr_await
        if best == 0:
            return False
        self.inmost, self.site = inmost, abs(best)
        return True

    def _word_for(self, waiter: Any) -> int:
        """Return the word for a wait that is not plain."""
        pump, finder = self.pump, self.finder
        if finder is not None:
            self.finder = None
        if waiter is not self.future:
            self.future = waiter
            if other := pump.lanes.get(waiter):
                self.wants = other.word + JOIN
                return self.wants  # type: ignore[no-any-return]
            self.children = [*getattr(waiter, "_children", ())]
            self.wants = pump.ledger.future("gather" if self.children else "future")
        elif self.wants & MASK == GRANT:
            return self.wants + _GRANT_TO_WAIT
        elif self.wants == SLEEP and not self.native:
            self.plain = waiter
            if pump.sleepers is not None:
                heappush(pump.sleepers, (self.until, self.id, self))
        elif finder is not None and finder[0] is waiter:
            lanes, children = pump.lanes, finder[1](finder[2].f_locals)
            self.children = sorted(children, key=lambda each: getattr(lanes.get(each), "id", 0))
        return self._next_child() or self.wants

    def _next_child(self) -> int:
        """Follow the last made of the tasks that it needs. Return the word for that, or 0."""
        while self.children:
            if child := self.pump.lanes.get(self.children[-1]):
                child.followers = child.followers or []
                child.followers.append(self)
                return child.word + JOIN  # type: ignore[no-any-return]
            if not (future := self.children.pop()).done():
                call = self.pump.ledger.gate_of(future)
                return self.wants if call is None or call.ended else call.word + JOIN
        return 0

    def is_asleep(self) -> bool:
        waits = self.future is not None and self.callback is None and self is not self.pump.stepping
        return waits and self.wants == SLEEP and not self.native

    def wake_for(self) -> None:
        """Record that its task's next step has been queued, and why."""
        future, kind, pump = self.future, WAKE, self.pump
        if future is self.plain is not None and not (pump.expiring or future.cancelled()):
            self.future = self.plain = None
            self.engine.log.append(self.wake_word)
            return
        self.future = self.plain = None
        if self.children:
            self.children = ()
        if self.announced:
            self.announced = False
            return
        if future is None:
            pass
        elif (wanted := self.wants & MASK) == JOIN and not self.native:
            if pump.stepping is not None and pump.stepping.task is future:
                pump.stepping.finish()
        elif future.cancelled() or (pump.expiring and wanted != SLEEP):
            own_timeout = pump.expiring and pump.word in (0, self.word)
            self.record(kinds.TIMEOUT if own_timeout else kinds.KILL)
            if self.native:
                self.leave_queues()
                self.engine.clock.cancel(self)
        elif wanted == GRANT:
            kind, self.granted = GRANT, True
        self.engine.log.append(self.word + kind)

    def finish(self) -> None:
        """Its task is done."""
        engine, pump, task = self.engine, self.pump, self.task
        error = task._exception
        if error is None and not task.cancelled():
            self.result, word = task._result, END
        elif error is None or isinstance(error, TaskletExit):
            task._log_traceback, error, word = False, None, kinds.KILLED
        else:
            word = self.word + ACTOR
        if engine.wall:
            pump.end_real_step(self, word)
        else:
            engine.log.append(word)
        if error is not None:
            self.record_failure(error)
            pump.failed[self.id] = weakref.ref(task)
            pump.failed_ids[id(task)] = self.id
        self.retire()
        if self.guest is not None:
            self.guest.conclude(task)

    def retire(self) -> None:
        task = self.task
        del self.pump.lanes[task]
        self.ended = True
        self.task = self.body = self.inmost = self.future = self.context = None
        if self.joiners is not None or self.followers:
            self._tell_of_end(task)

    def _tell_of_end(self, task: Any) -> None:
        log = self.engine.log
        while self.joiners is not None and self.joiners.waiters:
            joiner = self.joiners.take()
            joiner.value = self.result
            joiner.wake()
        for lane in self.followers:
            if lane.children and lane.children[-1] is task and (word := lane._next_child()):
                log += lane.word + ACTOR, word, self.word + ACTOR
                self.engine.recorder.sites.append(lane.where)
        self.followers = ()


def is_given(name: str) -> bool:
    """Say whether a task's name counts. One like Task-7 differs from run to run."""
    # With a task factory, Python 3.13 gives the name "None".
    return name.rstrip("0123456789") != "Task-" and name != "None"
