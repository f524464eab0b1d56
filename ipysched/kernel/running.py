"""Runs a tasklet's function: on a stack to its end, or as a coroutine one step at a time."""

from collections.abc import Iterable
from types import CoroutineType, GeneratorType
from typing import Any

from ..trace import kinds
from ..trace.places import without_scheduler
from ..trace.text import brief, error_text
from .actor import BASES
from .dispatch import Job
from .engine import await_turn
from .errors import TaskletExit
from .task import Task

_send = CoroutineType.send


class Runner(Task):
    """`main` takes the stack that it runs on, and returns the job that is next."""

    __slots__ = ()

    def main(self, carrier: Any) -> Job:
        if self.external is not None:  # the run is being torn down, and its scheduler will end it
            self.retire()
            return self.engine.choose(None)
        if self.stepped:
            return self._step(carrier or self.engine)
        self.greenlet = self.stack = carrier
        carrier.gr_context = self.context
        function, args, kwargs = self.call
        self.call = None
        try:
            if self.error is not None:
                self.raise_error()
            # Without the stars, Python calls the function with no C frame for each switch to copy.
            if not (args or kwargs):
                result = function()
            else:
                result = function(*args, **kwargs) if kwargs or args[1:] else function(args[0])
            await_turn()
            if result is not None:
                self._check_result(result)
            self.result = result
        except BaseException as error:
            await_turn()
            if self.engine.current is not self and self.engine.host.is_unwinding(error):
                raise
            self._end_with(error)
        else:
            if type(result) is CoroutineType:  # as from `lambda: relay(a, b)`: it goes on as that
                carrier.gr_context = self.greenlet = self.stack = self.result = None
                self.call, self.stepped = (result, (), {}), True
                self.engine.roster.stepped += 1
                return self
            self.engine.log.append(kinds.END)
        carrier.gr_context = None
        self.retire()
        return self.engine.choose(self.dispatch)

    def _check_result(self, result: Any) -> None:
        if type(result) is GeneratorType and result.gi_code.co_name != "<genexpr>":
            raise TypeError(
                f"{self.name} returned the generator {result.gi_code.co_name} without running it: "
                "a tasklet does not `yield`. Call sleep(), receive() and the rest directly."
            )

    def _step(self, stack: Any) -> Job:
        """Step async tasklets, for as long as the next job is one."""
        engine, me = self.engine, self
        quick = not engine.wall
        while True:
            try:
                me.stack = stack
                if me.call is None and me.error is None:
                    value = me.value
                    if value is not None:
                        me.value = me.grant = None
                    value = me.context.run(_send, me.body, value)
                else:
                    value = me.context.run(me._begin_or_throw)
                await_turn()
                while type(me.wary) is not int and me.external is None:
                    value = me._hear_foreign(value)
            except BaseException as error:
                await_turn()
                if engine.current is not me and engine.host.is_unwinding(error):
                    raise
                if me.external is None:
                    me._end_with(error)
                    me.retire()
                    dispatch: Any = me.dispatch
                else:
                    dispatch = me.external.end_first_step(None, error)
            else:
                me.wary = me.careful
                dispatch = (
                    me.turn if me.external is None else me.external.end_first_step(value, None)
                )
            if quick and dispatch is not None and dispatch.express and engine.fuel:
                engine.fuel -= 1  # as in `suspend`
                engine.current = me = dispatch.express.popleft()
                engine.log.append(me.run_word)
            else:
                me = engine.choose(dispatch)
            if not me.stepped or me.greenlet is not None:
                return me

    def _begin_or_throw(self) -> Any:
        if self.call is not None:
            function, args, kwargs = self.call
            self.call = None
            self.body = function if type(function) is CoroutineType else function(*args, **kwargs)
            self.wary = self.careful = True
        if self.error is None:
            return self.body.send(None)
        try:
            self.raise_error()
        except BaseException as error:
            thrown = error.with_traceback(None)
        return self.body.throw(thrown)

    def _hear_foreign(self, yielded: Any) -> Any:
        """It has awaited something that is not the scheduler's. Return what it yields next."""
        if self.engine.host.admit(self, yielded):
            return yielded
        return self.context.run(self._refuse_foreign)

    def _refuse_foreign(self) -> Any:
        awaited = self.body
        while inner := getattr(awaited, "cr_await", None):
            awaited = inner
        return self.body.throw(
            TypeError(
                f"{self.name} awaits {brief(awaited)}, which is neither the scheduler's nor "
                "asyncio's: use their sleep, channels and locks"
            )
        )

    def kill(self) -> None:
        if self.external is None:
            super().kill()
        else:
            self.external.cancel()

    def dismiss(self, with_slice: bool = False) -> bool:
        if self.external is None:
            return super().dismiss(with_slice)
        self.external.cancel()
        return False

    def needs(self) -> Iterable[Any]:
        """Another scheduler can cancel any wait that is awaited, so such a wait proves nothing."""
        return () if self.external is not None and self.stepped else super().needs()

    def is_guarded(self, error: BaseException) -> bool:
        """Offer the exception that ends it to its guardian, and say whether that has taken it."""
        if not (self.guardian and isinstance(error, Exception) and self.guardian(error)):
            return False
        error.add_note(f"Raised in tasklet {self.name!r}.")
        error.with_traceback(without_scheduler(error.__traceback__))
        return True

    def _end_with(self, error: BaseException) -> None:
        """Record how it has ended. An exception can strike half-way into a wait."""
        engine = self.engine
        returned = type(error) is StopIteration and self.stepped
        missing = self.missing_await
        if self.unawaited_call is not None and isinstance(error, Exception):
            missing = missing or self.fail_for_missing_await(self.unawaited_call)
        if missing is not None and missing is not error:  # the likely cause of any other error
            missing.__context__ = None if returned else error
            error = missing.with_traceback(without_scheduler(error.__traceback__))
        elif returned and isinstance(error, StopIteration):
            self.result = error.value
            engine.log.append(kinds.END)
            return
        if isinstance(error, TaskletExit):
            if type(self.wary) is int:
                self.drop_out()
            engine.log.append(kinds.KILLED)
            return
        if engine.current not in (self, engine.outside):
            engine.current.actor.band.appendleft(engine.current)
        engine.current = self
        self.drop_out()
        guarded = self.is_guarded(error)
        self.record_failure(error)
        if guarded:
            return
        engine.recorder.failures.append((self.id, error_text(error)))
        origin = "" if getattr(self, "row", None) is None else f", for row {self.row} of the log"
        engine.abort(error, f"in tasklet {self.name!r}{origin}")


BASES.update(id(each.__code__) for each in (Runner.main, Runner._step, Runner._begin_or_throw))
