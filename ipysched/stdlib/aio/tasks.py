"""Records an asyncio task: where and why each of its steps ends, and what wakes it."""

from __future__ import annotations

from asyncio import ALL_COMPLETED, Future, Handle, TaskGroup
from contextvars import Context
from gc import get_referents
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import TYPE_CHECKING, Any, Final

from ...kernel.errors import TaskletExit
from ...kernel.external import ExternalTask
from ...kernel.task import Task
from ...trace import kinds
from ...trace.kinds import ACTOR, GRANT, JOIN, MASK, SLEEP, WAIT, WAKE, YIELD
from ..names import locals_of
from ..waiting import watch_of

if TYPE_CHECKING:
    from .loop import TracedLoop

# These are awaited in place of a generator or a coroutine, and have no attribute that gives it.
_WRAPPERS: Final = frozenset(
    ["async_generator_asend", "async_generator_athrow", "coroutine_wrapper"]
)


class TracedTask(ExternalTask):
    def __init__(self, loop: TracedLoop, actor: Task, task: Any, body: Any, site: int) -> None:
        super().__init__(loop, actor)
        self.loop = loop
        self.task = task  # None once it has ended
        self.body = body  # its coroutine
        self.site = site  # at which it last stopped
        self.context: Context | None = None
        self.next_step: Handle | None = None  # once that is queued
        self.wake_recorded = False  # the trace has it as ready before its step is queued
        self.future: Future[Any] | None = None  # the last that it has made, or waited for
        self.wait_word = 0  # records a wait for that. GRANT stands for a wait to hold a lock.
        self.maker: tuple[FrameType, str] | None = None  # where to find that future's children
        self.children: list[Any] | None = None  # the tasks that must all end before it goes on
        self.followers: list[TracedTask] | None = None  # those that wait for it as such a child
        self.granted = False  # the trace says that it holds the lock that it waited for
        self.in_kernel = False  # it awaits one of the scheduler's own operations
        self.due: Any = 0.0  # when its last timer is, by its loop's clock

    # The scheduler's own operations.

    def begin_wait(self, word: int) -> Any:
        future: Future[None] = Future(loop=self.loop.loop)
        self.future, self.wait_word, self.maker, self.in_kernel = future, word, None, True
        return future

    def end_wait(self) -> None:
        self.in_kernel = False

    def resume(self) -> None:
        if self.in_kernel and self.future is not None:
            future, self.future, self.wake_recorded = self.future, None, True
            future.set_result(None)
            self.loop.wake()

    def cancel(self) -> None:
        if self.task is not None:
            self.task.cancel()
            self.loop.wake()

    # The end of a step.

    def record_stop(self) -> None:
        if self.task is None:
            return
        if self.next_step is not None:
            word = YIELD
        elif (awaited := self.task._fut_waiter) is not None:
            word = self._word_for(awaited)
        else:
            self.finish()
            return
        self.maker = None
        self._find_site()
        self.loop.end_step(word, self.site)

    def _find_site(self) -> None:
        """Look for the innermost coroutine of the user's, or else of a library's."""
        records, body = self.loop.records, self.body
        is_users, library = False, list[str]()
        while body is not None:
            if type(body) is CoroutineType:
                frame, body = body.cr_frame, body.cr_await
            else:
                frame, body = _look_into(body)
            base = 0 if frame is None else records.base_of(frame.f_code)
            if frame is not None and base > 0:
                self.site, is_users = base + frame.f_lasti, True
                library.clear()
            elif frame is not None and base < 0:
                library.insert(0, frame.f_code.co_qualname)
                if not is_users:
                    self.site = frame.f_lasti - base
        if library:
            self.site = records.recorder.site_in_call(self.site, library)

    def _word_for(self, awaited: Future[Any]) -> int:
        loop = self.loop
        if awaited is not self.future:
            self.future = awaited
            if (other := loop.tasks.get(id(awaited))) is not None:
                self.wait_word = other.actor.word + JOIN
            else:
                self.children = [*getattr(awaited, "_children", ())]
                self.wait_word = loop.records.wait_word("gather" if self.children else "future")
        elif self.wait_word & MASK == GRANT:
            return self.wait_word - GRANT + WAIT
        elif self.wait_word == SLEEP and not self.in_kernel:
            loop.add_sleeper(self)
        elif self.maker is not None:
            self.children = sorted(_children(*self.maker), key=loop.age_of)
        return (self.children and self._follow_child()) or self.wait_word

    def _follow_child(self) -> int:
        """Follow the last made of the tasks that it needs. Return the word for that, or 0."""
        loop = self.loop
        while self.children:
            if (child := loop.tasks.get(id(self.children[-1]))) is not None:
                child.followers = child.followers or []
                child.followers.append(self)
                return int(child.actor.word + JOIN)
            if not (future := self.children.pop()).done():
                call = loop.records.pools_call(future)
                return self.wait_word if call is None or call.ended else int(call.word + JOIN)
        return 0

    def is_asleep(self) -> bool:
        waits = self.future is not None and self.next_step is None and not self.in_kernel
        return waits and self.wait_word == SLEEP and self is not self.loop.stepping

    # Waking.

    def record_wake(self) -> None:
        """Its next step has been queued. Record that, and why."""
        loop, actor, future, kind = self.loop, self.actor, self.future, WAKE
        self.future = self.children = None
        if self.wake_recorded:
            self.wake_recorded = False
            return
        if future is not None:
            waited = self.wait_word & MASK
            if waited == JOIN and not self.in_kernel:
                if (ending := loop.tasks.get(id(future))) is not None and ending is loop.stepping:
                    ending.finish()  # the end must come before the wake that it causes
            elif future.cancelled() or (loop.timing_out and waited != SLEEP):
                own_timeout = loop.timing_out and loop.own_actor.word in (0, actor.word)
                actor.record(kinds.TIMEOUT if own_timeout else kinds.KILL)
                if self.in_kernel:
                    self.abandon_wait()
            elif waited == GRANT:
                kind, self.granted = GRANT, True
        actor.record(kind)

    # The end.

    def finish(self) -> None:
        """Its task is done. To ask that for its exception would count as having seen it."""
        loop, actor, task = self.loop, self.actor, self.task
        error = task._exception
        if error is None and not task.cancelled():
            loop.end_step(kinds.END)
        elif error is None or isinstance(error, TaskletExit):
            task._log_traceback, error = False, None
            loop.end_step(kinds.KILLED)
        else:
            loop.end_step(actor.word + ACTOR)
            actor.record_failure(error)
            loop.records.add_failure(task, actor)
            if watch := watch_of(loop.engine):
                watch.errors[actor.id] = error
        self.retire(task._result, error)
        for follower in self.followers or ():
            waits_for_this = follower.children and follower.children[-1] is task
            if waits_for_this and (word := follower._follow_child()):
                follower.actor.record(ACTOR)
                loop.engine.recorder.placed(word, follower.site)
                actor.record(ACTOR)
        self.followers = None

    def retire(self, result: object = None, error: BaseException | None = None) -> None:
        del self.loop.tasks[id(self.task)]
        self.task = self.body = self.future = self.context = self.maker = None
        self.loop.retire(self, result, error)


def _look_into(awaited: Any) -> tuple[Any, Any]:
    """Return the frame of something awaited that is no coroutine, and what that awaits in turn."""
    kind = type(awaited)
    if kind is GeneratorType:
        return awaited.gi_frame, awaited.gi_yieldfrom
    if kind is AsyncGeneratorType:
        return awaited.ag_frame, awaited.ag_await
    return None, get_referents(awaited)[0] if kind.__name__ in _WRAPPERS else None


def _children(frame: FrameType, variable: str) -> list[Any]:
    """Return the futures that one of asyncio's functions needs, from its variables."""
    names = locals_of(frame)
    value = names[variable]
    if isinstance(value, TaskGroup):
        return [*vars(value)["_tasks"]]
    if "return_when" in names:  # where the first to end may do, no one of them is needed
        return [*value] if names["return_when"] == ALL_COMPLETED else []
    return [value]


def is_given(name: str) -> bool:
    """Say whether a task's name counts. One like Task-7 differs from run to run."""
    # With a task factory, Python 3.13 gives the name "None".
    return name.rstrip("0123456789") != "Task-" and name != "None"
