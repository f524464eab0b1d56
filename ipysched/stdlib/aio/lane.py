"""An asyncio task as the trace and the scheduler's own primitives see it."""

from __future__ import annotations

import weakref
from heapq import heappush
from typing import Any

from ...kernel.actor import BASES
from ...kernel.errors import TaskletExit
from ...trace import kinds
from ...trace.kinds import ACTOR, GRANT, JOIN, MASK, SLEEP, WAIT, YIELD
from ...trace.trace import DISPATCHER_SHIFT
from .operations import Operator


class Lane(Operator):
    """It stands in the loop's own queue in place of the handle for its task's next step.

    It is `stepped` while its task runs, except in a call that blocks, which holds the whole loop.
    """

    __slots__ = (
        "args", "body", "callback", "children", "finder", "named", "site", "top", "until", "where",
    )  # fmt: skip

    _cancelled = False
    _source_traceback = None
    granted = False  # the trace says that it holds the lock that it waited for
    followers: Any = ()  # the lanes that are joining it as one of their `children`
    guest: Any = None  # the async tasklet that it has taken over from

    def __init__(self, pump: Any, task: Any, body: Any, stem: str) -> None:
        Operator.__init__(self, pump.engine, pump.dispatch, stem, 0, True)
        self.pump, self.task, self.body = pump, task, body
        self.band = pump.dispatch.queues[0]
        self.wary = self.careful = True
        self.ready = self.named = False
        self.children: Any = ()  # the tasks that must all end before it goes on
        self.finder: Any = None  # its future, what finds those in a frame's variables, the frame
        self.callback: Any = None
        self.args: Any = None
        self.top: Any = None  # the frame of its coroutine, whose code begins at `site`
        self.future: Any = None  # the last that it made; `wants` is the word for a wait on that
        self.waiting = self.cases = self.joiners = self.face = self.call = self.result = None
        self.wants, self.where, self.until = 0, 0, -1.0

    @property
    def _callback(self) -> Any:
        return self.callback or getattr(self.task, "get_name", None)  # asyncio's debug mode asks

    @property
    def thread(self) -> Any:
        return self.pump.caller.thread

    @property
    def started_by(self) -> Any:
        return self.pump.caller.started_by

    def join_trace(self, site: int, flags: int = 0) -> None:
        """Appear in the trace. The name is numbered later, because `set_name` may yet come."""
        recorder = self.engine.recorder
        self.take_id(len(recorder.names))
        recorder.names.append(self.stem)
        recorder.numbers.append(1)
        recorder.facts.append(self.dispatch.id << DISPATCHER_SHIFT | flags)
        recorder.log.append(self.word + kinds.SPAWN)
        recorder.sites.append(site)

    def take_id(self, number: int) -> None:
        self.id, self.word = number, number << kinds.BITS
        self.run_word, self.wake_word = self.word + kinds.RUN, self.word + kinds.WAKE

    def christen(self) -> None:
        """Take the task's name. One like Task-7 differs from run to run, and does not count."""
        name = self.stem if self.task is None else self.task.get_name()
        # With a task factory, Python 3.13 gives the name "None".
        if (name[:5] == "Task-" and name[5:].isdecimal()) or name == "None":
            name = self.stem
        if name != self.stem or not self.named:
            recorder, self.stem, self.named = self.engine.recorder, name, True
            recorder.names[self.id] = name
            recorder.numbers[self.id] = self.number = recorder.actor_names.next(name)

    # A step.

    def _run(self) -> None:
        pump, engine = self.pump, self.engine
        if pump.quick and engine.fuel:
            engine.fuel -= 1
            engine.current = self
            engine.log.append(self.run_word)
        else:
            pump.take_turn(self)
        callback, args = self.callback, self.args
        self.callback = self.args = None
        self.ready, self.stepped, pump.stepping = False, True, self
        try:
            self.context.run(callback, args[0]) if args else self.context.run(callback)
        except Exception as error:
            message = f"Exception in callback {callback!r}"
            pump.loop.call_exception_handler({"message": message, "exception": error})
        finally:
            self.stepped = False
            callback = args = pump.stepping = None  # a traceback may keep this frame
            self.end_step()
            if pump.eager is not None:
                pump.follow_eager()

    def end_step(self) -> None:
        """Record what it has stopped for."""
        if self.ended:
            return
        pump, engine = self.pump, self.engine
        if self.callback is not None:
            word, self.ready = YIELD, True
        elif (waiter := self.task._fut_waiter) is None:
            self.finish()
            return
        else:
            if waiter is not self.future:
                self._await_other(waiter)
            elif self.finder is not None:
                self._find_children(waiter)
            word = self.wants
            if self.children:
                word = self._next_child() or word
            elif word & MASK == GRANT:
                word += WAIT - GRANT
            elif word == SLEEP and pump.sleepers is not None and not self.native:
                heappush(pump.sleepers, (self.until, self.id, self))
        if engine.wall:
            pump.end_real_step(self, word)
        else:
            engine.log.append(word)
        if engine.sites is not None:
            # Most often, the task's own function awaits one of asyncio's.
            if self.top and id(getattr(self.body.cr_await, "cr_code", 0)) in pump.ledger.leaves:
                self.where = self.site + self.top.f_lasti
            else:
                self._find_site()
            engine.sites.append(self.where)
        if not self.named:
            self.christen()

    def _find_site(self) -> None:
        ledger, body = self.pump.ledger, self.body
        if (site := ledger.locate_await(body)) > 0:
            self.where = site
            if self.top is None and (base := ledger.bases[id(body.cr_code)]):
                self.top, self.site = body.cr_frame, abs(base)

    def _await_other(self, future: Any) -> None:
        """It awaits a future that it has not just made."""
        ledger = self.pump.ledger
        self.future = future
        if other := self.pump.lanes.get(id(future)):
            self.wants = other.word + JOIN
        else:
            self.children = [*getattr(future, "_children", ())]
            self.wants = ledger.future("gather" if self.children else "future")

    def _find_children(self, waiter: Any) -> None:
        (future, find, frame), self.finder, lanes = self.finder, None, self.pump.lanes
        if future is waiter:
            self.children = sorted(
                find(frame.f_locals), key=lambda each: getattr(lanes.get(id(each)), "id", 0)
            )

    def _next_child(self) -> int:
        """Follow the last made of the tasks that it needs. Return the word for that, or 0."""
        while self.children:
            if child := self.pump.lanes.get(id(self.children[-1])):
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
        log, pump, word = self.engine.log, self.pump, self.wake_word
        future = self.future
        self.future, self.ready, self.children = None, True, ()
        kind = self.wants & MASK
        if future is None:
            pass
        elif kind == JOIN and not self.native:
            if pump.stepping is not None and pump.stepping.task is future:
                pump.stepping.finish()
        elif future.cancelled() or (pump.expiring and kind != SLEEP):
            log.append(self.word + (kinds.TIMEOUT if pump.expiring else kinds.KILL))
            if self.native:
                self.leave_queues()
                self.engine.clock.cancel(self)
        elif kind == GRANT:
            word, self.granted = self.word + GRANT, True
        log.append(word)

    def finish(self) -> None:
        """Its task is done."""
        engine, pump, task = self.engine, self.pump, self.task
        if engine.wall and pump.sleepers:
            pump.rouse(self)
        self.christen()
        error = task._exception
        if task.cancelled() or isinstance(error, TaskletExit):
            task._log_traceback = False
            engine.log.append(kinds.KILLED)
        elif error is None:
            self.result = task._result
            engine.log.append(kinds.END)
        else:
            self.record_failure(error)
            pump.failed[self.id] = weakref.ref(task)
            pump.failed_ids[id(task)] = self.id
        if engine.wall:
            pump.date_step()
        self.retire()
        if self.guest is not None:
            self.guest.conclude(task)

    def retire(self) -> None:
        log, task = self.engine.log, self.task
        del self.pump.lanes[id(task)]
        self.ended = True
        self.task = self.body = self.future = self.context = self.top = None
        while self.joiners is not None and self.joiners.waiters:
            joiner = self.joiners.take()
            joiner.value = self.result
            joiner.wake()
        for lane in self.followers:
            if lane.children and lane.children[-1] is task and (word := lane._next_child()):
                log += lane.word + ACTOR, word, self.word + ACTOR
                self.engine.recorder.sites.append(lane.where)
        self.followers = ()


BASES.add(id(Lane._run.__code__))
