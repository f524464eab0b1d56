"""An asyncio task as the trace and the scheduler's own primitives see it."""

from __future__ import annotations

import weakref
from heapq import heappush
from typing import Any

from ...kernel.errors import TaskletExit
from ...trace import kinds
from ...trace.kinds import ACTOR, END, GRANT, JOIN, MASK, SLEEP, WAIT, WAKE, YIELD
from .operations import Operator

_GRANT_TO_WAIT = WAIT - GRANT


class Lane(Operator):
    """It stands in the loop's own queue in place of the handle for its task's next step."""

    # An object that has no `__dict__` yet is quicker to call, so most lanes must never need one.
    __slots__ = (
        "args", "callback", "children", "finder", "followers", "granted", "leaf", "plain", "site",
        "top", "until", "where",
    )  # fmt: skip

    _cancelled = False
    _source_traceback = None
    guest: Any = None  # the async tasklet that it has taken over from

    def __init__(self, pump: Any, task: Any, body: Any, site: int) -> None:
        self.pump = pump
        self.engine = pump.engine
        self.dispatch = pump.dispatch
        self.band = pump.band
        self.task = task
        self.body = body
        self.where = site
        self.weight = 1
        self.ended = self.announced = self.granted = False
        self.children = self.followers = ()
        self.callback = self.future = self.plain = self.finder = None
        self.top = self.result = self.greenlet = None

    callback: Any  # of its next step, once that is queued
    children: Any  # the tasks that must all end before it goes on
    finder: Any  # its future, what finds those in a frame's variables, and the frame
    followers: Any  # the lanes that are joining it as one of their `children`
    granted: bool  # the trace says that it holds the lock that it waited for
    plain: Any  # its `future`, if `wants` is all that there is to say of a wait on that
    top: Any  # the frame of its coroutine, whose code begins at `site`
    leaf: Any  # asyncio's code that `top` last awaited, and that never awaits the user's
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
            # Most often, the task's own function awaits one of asyncio's, and the same as before.
            top = self.top
            if top is not None and (
                (code := getattr(self.body.cr_await, "cr_code", 0)) is self.leaf
                or id(code) in self.pump.ledger.leaves
            ):
                self.leaf = code
                self.where = self.site + top.f_lasti
            else:
                self._find_site()
            engine.sites.append(self.where)

    def _find_site(self) -> None:
        ledger, body = self.pump.ledger, self.body
        if (site := ledger.locate_await(body)) > 0:
            self.where = site
            if self.top is None and (base := ledger.bases[id(body.cr_code)]):
                self.top, self.site, self.leaf = body.cr_frame, abs(base), None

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
            future = self.children.pop()
            if (call := self.pump.ledger.gate_of(future)) is not None and not call.ended:
                return call.word + JOIN  # type: ignore[no-any-return]
            if not future.done():
                return self.wants
        return 0

    def is_asleep(self) -> bool:
        waits = self.future is not None and self is not self.pump.stepping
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
            self.record(kinds.TIMEOUT if pump.expiring else kinds.KILL)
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
        self.task = self.body = self.future = self.context = self.top = None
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
