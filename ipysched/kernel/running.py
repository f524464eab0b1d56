"""Runs a tasklet's function: on a stack to its end, or as a coroutine one step at a time."""

from __future__ import annotations

from types import CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any, Final

from ..trace import kinds
from ..trace.places import without_scheduler
from ..trace.text import brief, error_text
from . import awaitables
from .errors import TaskletExit
from .sites import mark_bases

if TYPE_CHECKING:
    from .actor import Actor
    from .task import Task

_RETURNED: Final = object()  # what a step gives when the coroutine has returned
_next: Final[Any] = next
to_the_end: Final = awaitables.to_the_end


def run_plain(task: Task, carrier: Any) -> Actor:
    """Call a tasklet's function on a greenlet, which it keeps until it ends. Return who is next."""
    engine = task.engine
    function, args, kwargs = task.call
    task.call, task.stack, carrier.gr_context = None, carrier, task.context
    try:
        task.raise_error()
        result = function(*args, **kwargs) if kwargs else function(*args)
        engine.await_turn()
        _check_result(task, result)
    except BaseException as error:
        if engine.is_dropping(task, error):
            raise
        record_end(task, error)
    else:
        if type(result) is CoroutineType:  # as from `lambda: relay(a, b)`: it goes on as that
            carrier.gr_context = task.stack = None
            task.call, task.is_async = (result, (), {}), True
            engine.roster.async_tasks += 1
            return task
        task.result = result
        engine.log.append(kinds.END)
    carrier.gr_context = None
    task.retire()
    return engine.choose(task.dispatch)


def _check_result(task: Task, result: Any) -> None:
    if type(result) is GeneratorType and result.gi_code.co_name != "<genexpr>":
        raise TypeError(
            f"{task.name} returned the generator {result.gi_code.co_name} without running it: "
            "a tasklet does not `yield`. Call sleep(), receive() and the rest directly."
        )


def run_async(task: Task) -> Actor:
    """Run an async tasklet up to its next wait, or to its end. Return who is next."""
    engine = task.engine
    try:
        if task.call is None and task.error is None:
            yielded = task.context.run(_next, task.steps, _RETURNED)
        else:
            yielded = task.context.run(_begin_or_throw, task)
        engine.await_turn()
        while not task.suspended and yielded is not _RETURNED and task.external is None:
            if not engine.host.admit(task, yielded):
                yielded = task.context.run(_refuse_foreign, task)
    except BaseException as error:
        if engine.is_dropping(task, error):
            raise
        return _end_async(task, error)
    if yielded is _RETURNED:
        return _end_async(task, None)
    if task.external is not None:  # it has begun to use asyncio in this step
        return engine.choose(task.external.end_first_step(yielded, None))
    task.suspended = False
    return engine.choose(task.next_turn)


def _end_async(task: Task, error: BaseException | None) -> Actor:
    if task.external is not None:
        raised = StopIteration(task.result) if error is None else error
        return task.engine.choose(task.external.end_first_step(None, raised))
    record_end(task, error)
    task.retire()
    return task.engine.choose(task.dispatch)


def _begin_or_throw(task: Task) -> Any:
    if task.call is not None:
        function, args, kwargs = task.call
        task.call = None
        task.body = function if type(function) is CoroutineType else function(*args, **kwargs)
        task.steps = to_the_end(task, task.body)
        if task.error is not None:
            task.body.close()  # or Python warns that it was never awaited
    try:
        task.raise_error()
    except BaseException as error:
        thrown = error.with_traceback(None)
    else:
        return _next(task.steps, _RETURNED)
    return _throw(task, thrown)


def _throw(task: Task, error: BaseException) -> Any:
    try:
        return task.steps.throw(error)
    except StopIteration:
        return _RETURNED


def _refuse_foreign(task: Task) -> Any:
    awaited = task.body
    while inner := getattr(awaited, "cr_await", None):
        awaited = inner
    error = TypeError(
        f"{task.name} awaits {brief(awaited)}, which is neither the scheduler's nor "
        "asyncio's: use their sleep, channels and locks"
    )
    return _throw(task, error)


def offer_to_guardian(task: Task, error: BaseException) -> bool:
    """Offer the exception that ends a tasklet to its guardian, and say whether that took it."""
    if task.guardian is None or not (isinstance(error, Exception) and task.guardian(error)):
        return False
    error.add_note(f"Raised in tasklet {task.name!r}.")
    error.with_traceback(without_scheduler(error.__traceback__))
    return True


def record_end(task: Task, error: BaseException | None) -> None:
    """Record how a tasklet has ended. An exception that nobody takes fails the run."""
    engine = task.engine
    was_cut_off = error is not None and not isinstance(error, Exception)
    if task.missing_await is None and task.unawaited_call is not None and not was_cut_off:
        task.note_missing_await(task.unawaited_call)
    missing = task.missing_await
    if missing is not None and missing is not error:  # the likely cause of any other error
        missing.__context__ = error
        traceback = None if error is None else without_scheduler(error.__traceback__)
        error = missing.with_traceback(traceback)
    if error is None:
        engine.log.append(kinds.END)
    elif isinstance(error, TaskletExit):
        if task.suspended:
            task.drop_out()
        engine.log.append(kinds.KILLED)
    else:
        _fail(task, error)


def _fail(task: Task, error: BaseException) -> None:
    """End the running tasklet with an exception."""
    engine, picked = task.engine, task.engine.current
    if picked is not task and picked.can_wait:  # it struck half-way into a wait, after the pick
        picked.band.appendleft(picked)
    engine.current = task
    task.drop_out()
    is_taken = offer_to_guardian(task, error)
    task.record_failure(error)
    if not is_taken:
        fail_run(task, error)


def fail_run(task: Task, error: BaseException) -> None:
    """End the run with a tasklet's exception."""
    task.engine.recorder.failures.append((task.id, error_text(error)))
    origin = "" if task.row is None else f", for row {task.row} of the log"
    task.engine.abort(error, f"in {task.describe()}{origin}")


mark_bases(run_plain, run_async, _begin_or_throw, _throw, to_the_end)
