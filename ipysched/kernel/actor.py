"""What takes turns on a worker, and the one way in which it suspends.

An operation does its part, and ends in `suspend` or `proceed`; whoever wakes the actor does the
rest. A plain tasklet or a handler has a stack, so those calls return the operation's result. An
async tasklet is *stepped*: they return something to await, which gives the result. Its operations
start only when they are awaited, so until then it can hand one to another task.
"""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Generator, Iterable
from functools import partial
from sys import _getframe
from types import CodeType, FunctionType, TracebackType, coroutine
from typing import Any, Protocol

from ..trace import kinds
from ..trace.kinds import DISPLACED, ELAPSED, SPAWN
from ..trace.places import describe_place, is_users
from ..trace.recorder import NOWHERE
from ..trace.text import error_text
from ..trace.trace import numbered
from .dispatch import Dispatch
from .engine import Engine, here
from .errors import WouldBlock
from .policy import TICKETS

Steps = Generator[Any, Any, Any]
EARLY = 8192  # words
ONE_ACTOR = 1 << kinds.BITS  # Python multiplies faster than it shifts
BASES: set[int] = set()  # the ids of the code from which a job's own function is called


class _Pause:
    """The cheapest thing to await that suspends once, and gives None."""

    __await__ = __iter__ = (None,).__iter__


PAUSE = _Pause()


@coroutine
def _answer() -> Steps:
    return (yield)


@coroutine
def at_once(value: Any) -> Steps:
    """Return something to await that gives a value, and does not suspend."""
    return value
    yield


class Operation(Coroutine[Any, Any, Any]):
    """A call of async code that has yet to be awaited. To drop one is to leave out the `await`."""

    __slots__ = ("args", "caller", "function", "site", "steps", "within")

    def __init__(
        self, caller: Actor, site: int, within: bool | None, function: Callable[..., Any], args: Any
    ) -> None:
        self.caller, self.site, self.within = caller, site, within
        self.function, self.args = function, args
        self.steps: Steps | None = None

    @property
    def __name__(self) -> str:
        return getattr(self.function, "__name__", "select")

    def __await__(self) -> Steps:
        if self.steps is None:
            self.caller.unawaited_call = None
            self.steps = here.engine.current.carry_out(self.within, self.function, self.args)
        return self.steps

    __iter__ = __await__

    def send(self, value: Any) -> Any:
        return self.__await__().send(value)

    def throw(self, *error: Any) -> Any:
        return self.__await__().throw(*error)

    def close(self) -> None:
        self.__await__().close()

    def __del__(self) -> None:
        if self.steps is None:
            caller = self.caller
            if caller.engine.current is caller and not caller.ended:
                site = caller._locate(_getframe()) if self.site == NOWHERE else self.site
                caller.missing_await = caller.fail_for_missing_await(site)


class External(Protocol):
    """What stands between an actor and another scheduler, which gives it its turns."""

    def suspend(self, word: int, queue: Any) -> Any:
        """Do in that scheduler's way what `Actor.suspend` does."""

    def cancel(self) -> None:
        """Have that scheduler end the actor."""

    def end_first_step(self, yielded: Any, raised: BaseException | None) -> Dispatch:
        """End the step in which a tasklet moved there. Return who has the next pick."""


class Actor:
    """A tasklet, an agent's side in the engine, or nobody: the code outside them."""

    # What every step reads has a slot. The rest has a default here, and costs nothing until set.
    __slots__ = (
        "__dict__",
        "armed",
        "band",
        "base",
        "can_wait",
        "careful",
        "cleared",
        "code",
        "dispatch",
        "due",
        "ended",
        "engine",
        "error",
        "external",
        "grant",
        "greenlet",
        "has_worker",
        "holding",
        "id",
        "level",
        "number",
        "rest",
        "stack",
        "stem",
        "stepped",
        "todo",
        "turn",
        "unawaited_call",
        "value",
        "waiting",
        "wary",
        "weight",
        "word",
    )  # fmt: skip

    busy = False  # an agent, in the middle of a handler
    aside: Any = None  # its demands that came up meanwhile
    lane: Any = None  # in which they wait, if only one at a time stands in a band
    worker = 0
    affinity: tuple[int, ...] | None = None  # the workers that it may use
    tickets = TICKETS
    spent = 0  # ticks of work in all, where a policy may ask
    own_level: int | None = None  # while it inherits a higher one
    locks: tuple[Any, ...] = ()  # those that lend it their waiters' urgency
    put_off: tuple[Callable[[], Any], ...] = ()  # switches that wait for its next `await`
    thread: Any = None  # the `threading.Thread` that it runs as
    started_by: Any = ()  # the frames that started that, in which shared things have their names
    alerts: Any = ()  # that it has yet to hear of, oldest first
    shielded = False  # from alerts
    missing_await: RuntimeError | None = None  # for an operation that it has dropped

    rest: float
    wary: int
    waiting: Any  # the queue that a tasklet is on, or None
    code: CodeType | None  # the user's, in which it last stopped
    base: int  # the site at which `code` begins
    turn: Dispatch | None  # which has the next pick, once a stepped one has reached its `await`

    def __init_subclass__(cls) -> None:
        """Python tunes code to the one class that it meets there, so each class gets a copy."""
        for name in "suspend", "proceed", "_locate":
            shared = getattr(cls, name)
            rest = shared.__globals__, name, shared.__defaults__, shared.__closure__
            setattr(cls, name, FunctionType(shared.__code__.replace(), *rest))

    def __init__(
        self, engine: Engine, dispatch: Dispatch, stem: str, priority: int, can_wait: bool
    ) -> None:
        self.engine = engine
        self.dispatch = dispatch
        self.stem = stem
        self.level = priority
        self.can_wait = can_wait
        self.weight = self.number = 1  # the weight is 0 for a daemon
        self.ended = self.stepped = False
        self.armed = False  # it waits with a timeout or in `select`
        self.holding = False  # it is in `work`
        self.has_worker = False  # the same, or its work is done and it has yet to go on
        self.due: int | None = None
        self.todo = 0  # ticks of work that the engine has still to give it, in parts
        self.greenlet: Any = None  # on which it is suspended
        self.stack: Any = None  # what `engine.probes[0]()` returns in a tasklet's code alone
        self.value: Any = None  # on offer while it waits to send; then its operation's result
        self.error: BaseException | None = None  # raised in it when it next runs
        self.grant: Any = None  # a lock that it was let into meanwhile; `value` is then True
        self.external: External | None = None
        self.cleared = False  # `before` has been through the operation that comes next
        self.unawaited_call: int | None = None  # the site of its last operation, until that starts
        # `wary`: each operation must begin with `before`, as async code's always must. It is the
        # site at which a stepped one has just suspended, or else equal to `careful`.
        self.wary = self.careful = engine.choices is not None

    def enlist(self, flags: int, site: int = NOWHERE, code: CodeType | None = None) -> None:
        """Take a place on its dispatcher and in the trace. Any `code` begins at the site."""
        self.code, self.base = code, site
        dispatch, recorder = self.dispatch, self.engine.recorder
        self.band: Any = dispatch.entrances[self.level]
        if self.band is None:
            self.band = dispatch.admit(self)
        self.id, self.number = recorder.add_actor(self.stem, dispatch.facts + flags + self.level)
        self.word = word = self.id * ONE_ACTOR
        recorder.log.append(word + SPAWN)
        recorder.sites.append(site)

    @property
    def name(self) -> str:
        return numbered(self.stem, self.number)

    def record(self, kind: int) -> None:
        """Record that something was done to this actor."""
        self.engine.log.append(self.word + kind)

    def needs(self) -> Iterable[Actor]:
        """Return those without each of whom its wait can never end."""
        return ()

    # Suspending.

    def suspend(self, word: int, dispatch: Dispatch | None, depth: int, queue: Any) -> Any:
        """Record why it stops, and let others run until its turn. `dispatch` has the first pick.

        It waits on the `queue`, unless that is None. The user's code is likely `depth` calls up.
        """
        if queue is not None:
            queue.waiters.append(self)
            self.waiting = queue
        if self.external is not None:
            return self.external.suspend(word, queue)
        engine = self.engine
        engine.log.append(word)
        if engine.sites is not None:
            frame = _getframe(depth + self.stepped)  # `carry_out` stands in between
            site = self.base + frame.f_lasti if frame.f_code is self.code else self._locate(frame)
            engine.sites.append(site)
        else:
            site = NOWHERE
        if self.stepped:
            self.wary = site
            self.turn = dispatch
            if queue is None:
                return PAUSE if self.value is None else _answer()
            return PAUSE if queue.mute else _answer()
        job: Any
        if dispatch is not None and dispatch.express and engine.fuel:
            # What `choose` would come to, in the most common case.
            engine.fuel -= 1
            engine.current = job = dispatch.express.popleft()
            if engine.wall:
                engine.log.append(ELAPSED)
                engine.times.append(engine.clock.glance())
            engine.log.append(job.run_word)
        else:
            job = engine.choose(dispatch)
        if job is not self:
            job = job.greenlet  # a parked stack must not keep another's result alive
            engine.host.switch_to(job)
        if self.error is not None:
            self.raise_error()
        if self.value is None:
            return None
        value = self.value
        self.value = self.grant = None
        return value

    def proceed(
        self, value: Any, point: bool, within: bool | None = True, grant: Any = None, depth: int = 3
    ) -> Any:
        """End an operation that need not wait. At a scheduling `point`, it may have to give way.

        With `within`, `explore` may switch to another of its band. A `grant` is what it has just
        got into, and must give back if it is killed meanwhile.
        """
        engine = self.engine
        engine.credit -= 1
        if not engine.credit:
            engine.tend()
        if self.band is not self.dispatch.express:  # where nobody is ahead, and nothing is varied
            if point and self.can_wait and self.dispatch.must_give_way(self):
                self.dispatch.add_front(self)
                self.value = value
                return self.suspend(DISPLACED, self.dispatch, depth, None)
            if self.wary and (departure := self._depart(within)):
                self.value, self.grant = value, grant
                return self.suspend(*departure, depth, None)
        return self.owe(value) if self.stepped else value

    def owe(self, value: Any) -> Any:
        """Return a stepped one's result as something to await."""
        return at_once(value)

    def before(self, within: bool | None, operation: Callable[..., Any], *args: Any) -> Any:
        """Make the switches that are due before an operation. With None, `explore` adds none.

        Return None if the operation can go ahead, or else an awaitable that will do it afterwards.
        """
        if self.cleared:
            self.cleared = False
        elif not self.stepped:
            self.approach(within)
            if self.alerts:
                self.hear(within, args)
        else:
            if self.missing_await is not None:
                self.check_awaited()
            # A missing `await` nearly always shows early in a run, and finding the line is slow.
            early = self.engine.recorder.flushed < EARLY
            site = self.unawaited_call = self._locate(_getframe(2)) if early else NOWHERE
            return Operation(self, site, within, operation, args)
        return None

    def carry_out(self, within: bool | None, operation: Callable[..., Any], args: Any) -> Steps:
        """Do an operation that is being awaited, after the switches that are due."""
        if self.put_off:
            yield from self._catch_up()
        if self.engine.choices is not None and (departure := self._depart(within)):
            yield from self.suspend(*departure, 1, None)
        if self.alerts:
            self.hear(within, args)
        try:
            # Now it begins as a plain tasklet's does, and that need not go through `before`.
            self.wary = self.cleared = self.engine.choices is not None
            try:
                awaitable = operation(*args)
            finally:
                self.wary = self.wary or self.careful
            return (yield from awaitable)
        except Exception:
            if type(self.wary) is not int:
                yield from self._catch_up()  # with `fall_short`
            raise

    def _catch_up(self) -> Steps:
        switches, self.put_off = self.put_off, ()
        for switch in switches:
            yield from switch()

    def hear(self, within: bool | None, args: Any) -> None:
        """Raise its first alert. Only `sleep` and `work` have an argument and no `within`."""
        next(iter(self.alerts)).strike(self, args[0] if within is None and args else None)

    def approach(self, within: bool | None) -> None:
        """Do as `before` does, for a call that is never awaited."""
        if self.stepped:
            self.check_awaited()
        elif departure := self._depart(within):
            self.suspend(*departure, 1, None)

    def settle(self, point: bool, within: bool = True) -> None:
        """Do as `proceed` does, for a call that is never awaited."""
        if not self.stepped:
            self.proceed(None, point, within)
            return
        dispatch = self.dispatch
        due = point and self.band is not dispatch.express and dispatch.must_give_way(self, False)
        if due or self.engine.choices is not None:
            self.defer(partial(self.proceed, None, due, within))

    def fall_short(self) -> None:
        """End an operation that has done nothing, before it raises."""
        if self.engine.choices is not None:
            self.settle(False)

    def defer(self, switch: Callable[[], Any]) -> None:
        """Make a switch now, or if it is stepped, at its next `await`."""
        if self.stepped:
            self.put_off = (*self.put_off[-8:], switch)
        else:
            switch()

    def _depart(self, within: bool | None) -> tuple[int, Dispatch | None] | None:
        engine = self.engine
        if engine.choices is None or within is None or engine.stop or not self.id:
            return None
        if self.external is not None:  # the order of its turns is not the engine's to vary
            return None
        return engine.choices.at_operation(self, within)

    def perform(self, steps: Steps) -> Any:
        """Run an operation of several steps, written as `result = yield operation()`."""
        if self.stepped:
            return self._await_each(steps)
        try:
            result = next(steps)
            while True:
                result = steps.send(result)
        except StopIteration as end:
            return end.value

    @coroutine
    def _await_each(self, steps: Steps) -> Steps:
        try:
            awaitable = next(steps)
            while True:
                try:
                    result = yield from awaitable
                except BaseException as error:
                    awaitable = steps.throw(error)
                else:
                    awaitable = steps.send(result)
        except StopIteration as end:
            return end.value

    def whereabouts(self) -> int:
        """Return the site at which it is running, while the trace keeps sites."""
        return NOWHERE if self.engine.sites is None else self._locate(_getframe(2))

    def frozen_site(self) -> int:
        """Return the site at which a pause has caught it."""
        return self._locate(self.greenlet.gr_frame)

    def _locate(self, frame: Any) -> int:
        """Return the innermost site of the user's on a stack, or else of a library's."""
        recorder, site = self.engine.recorder, NOWHERE
        frame = self.engine.host.absent_frame or frame
        while frame is not None:
            code = frame.f_code
            base = recorder.bases.get(id(code))
            if base or (base is None and (base := recorder.base_of(code))):
                if (own := is_users(code.co_filename)) or site == NOWHERE:
                    self.code, self.base, site = code, base, base + frame.f_lasti
                if own:
                    break
            frame = None if id(code) in BASES else frame.f_back
        return site

    # Errors.

    def raise_error(self) -> None:
        """Raise what was sent to it while it was not running."""
        error, grant = self.error, self.grant
        self.error = self.grant = self.value = None
        assert error is not None
        try:
            if grant is not None:
                grant._take_back()
            raise error
        finally:
            del error

    def check_awaited(self) -> None:
        """Raise the error for an operation that it has dropped, so that a loop of them ends."""
        if self.missing_await is not None:
            error, self.missing_await = self.missing_await, None
            raise error

    def fail_for_missing_await(self, site: int) -> RuntimeError:
        """End the run, so that nobody can swallow the error, and return that."""
        place = self.engine.recorder.place_of(site)
        where = "" if place is None else f" ({describe_place(place)})"
        error = RuntimeError(
            f"{self.name} is async, and did not await a call that can wait{where}: "
            "put `await` before the call, or `async` before the `with` or `for`"
        )
        self.engine.abort(error, f"in tasklet {self.name!r}")
        return error

    def record_failure(self, error: BaseException) -> None:
        """End a slice with an exception's text, and the last line of the user's that it passed."""
        recorder, site = self.engine.recorder, NOWHERE
        entry: TracebackType | None = error.__traceback__
        while entry is not None:
            if is_users((code := entry.tb_frame.f_code).co_filename):
                site = recorder.base_of(code) + entry.tb_lasti
            entry = entry.tb_next
        self.record(kinds.ACTOR)
        recorder.write(kinds.FAILED, error_text(error))
        recorder.sites.append(site)

    def refusal(self, action: str) -> WouldBlock:
        """Return the error for something that only a tasklet can do."""
        if self.id:
            return WouldBlock(
                f"{self.name} cannot {action}: a handler runs to its end. Wait in a tasklet and "
                "send the result to the agent's mailbox, or use mailbox.send(message, delay=…)."
            )
        return WouldBlock(
            f"cannot {action} outside a tasklet: nothing else would run meanwhile. Put this code "
            "in a %%tasklet cell or a function given to spawn(), then run the scheduler."
        )
