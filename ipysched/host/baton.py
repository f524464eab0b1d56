"""Real threads that take turns. Only the one that holds the baton runs, and it runs the kernel too.

Tasklets are greenlets of the thread that made the scheduler, which is called *home*.
"""

from _queue import SimpleQueue
from _thread import LockType, allocate_lock, get_ident, get_native_id
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..kernel import api, lifecycle
from ..kernel.engine import Engine, here
from ..trace.stops import Stop
from .collector import frames_of_threads
from .patches import inside

# Real seconds. Home wakes this often, to handle a signal that the system gave another thread.
HEARTBEAT = 0.05
HANDLER_GRACE = 1.0  # real seconds for which the sender of a signal waits for its handler
# These are taken before any patch can stand in for them.
real_put, real_get = SimpleQueue.put, SimpleQueue.get
real_acquire, real_release = LockType.acquire, LockType.release


class Bell:
    """Wakes one real thread. A ring that comes early is kept for the next wait.

    It is made of a lock and not a `SimpleQueue`. Before Python 3.13, that queue's `get` waits for
    ever if a signal's handler runs past its timeout.
    """

    def __init__(self) -> None:
        self.silence = allocate_lock()
        real_acquire(self.silence)

    def ring(self) -> None:
        try:  # noqa: SIM105 - this is on the path of every switch
            real_release(self.silence)
        except RuntimeError:  # it is ringing already
            pass

    def wait(self, seconds: float = -1) -> None:
        """Really wait until it rings, or for at most some seconds."""
        real_acquire(self.silence, True, seconds)


class ThreadStack:
    """A real thread, as a stack that the kernel can switch to."""

    def __init__(self, baton: "Baton") -> None:
        self.baton = baton
        self.bell = Bell()  # rung when it is given the baton
        self.ident = self.native_id = 0
        self.variables: list[dict[str, Any]] = []  # its own sides of `inside` and `here`
        self.stand_in: ThreadStack | None = None  # takes its turns while it is in a real call
        self.dismissed = False  # it is to go on as a real thread, with no turn
        self.lost = False  # the run has been closed without it

    def adopt(self) -> None:
        """Be the calling thread."""
        self.ident, self.native_id = get_ident(), get_native_id()
        self.variables = [vars(inside), vars(here)]

    def enter_run(self, engine: Engine) -> None:
        """On the thread itself: wait for the baton, and be inside the run unless dismissed."""
        self.await_turn()
        if self.dismissed:
            self.leave_run()
        else:
            inside.engine = here.engine = engine

    def leave_run(self) -> None:
        inside.engine = None
        vars(here).pop("engine", None)

    def await_turn(self) -> None:
        while self.baton.holder is not self and not self.dismissed:
            self.bell.wait()

    def dismiss(self) -> None:
        """Let a thread that waits for the baton go on without it. Any thread may call this."""
        self.dismissed = True
        self.bell.ring()

    def switch(self) -> Any:
        return self.baton.switch_to(self)

    @property
    def gr_frame(self) -> FrameType | None:
        """Its innermost frame, under the name that a greenlet has for that."""
        return frames_of_threads().get(self.ident)


class Baton:
    """One run's. `on_signal` is given what a signal's handler raises while home is waiting."""

    def __init__(self, engine: Engine, on_signal: Callable[[BaseException], None]) -> None:
        self.engine, self.on_signal = engine, on_signal
        self.holder = self.home = ThreadStack(self)
        self.home.adopt()
        lifecycle.use_threads(engine)
        self.wanted: Any = None  # the greenlet that home is to run; None for a spare one
        self.held_back: list[Any] = []  # jobs that need home while it is in a real call
        self.senders: list[Bell] = []  # the bells of those in `await_handlers`

    def switch_to(self, stack: Any) -> Any:
        """Go on on another stack, and return once the calling one is switched to."""
        mine = self.holder
        if mine is not self.home:
            self.hand_to(stack)
            return mine.await_turn()
        if type(stack) is not ThreadStack:
            return self.engine.host.switch_at_home(stack)
        self.hand_to(stack)
        return self.serve()

    def hand_to(self, stack: Any) -> None:
        """Pass the baton on. The calling thread must then leave the kernel alone."""
        if self.home.stand_in is not None:
            stack = self._without_home(stack)
        if type(stack) is ThreadStack:
            taker = stack.stand_in or stack
        else:
            taker, self.wanted = self.home, stack
        self.holder = taker
        taker.bell.ring()

    def hand_on(self, last_deed: Callable[[], Any]) -> None:
        """Do the calling thread's last work in the run, which returns the stack that is next."""
        try:
            self.hand_to(last_deed())
        except BaseException as error:  # the baton must not go down with the thread
            self.engine.abort(error, "inside the scheduler")
            lifecycle.make_current(self.engine, self.engine.outside)
            self.hand_to(self.engine.outside.stack)

    def serve(self) -> Any:
        """On the home thread: wait for the baton, and switch to the greenlet that is wanted."""
        engine, inside.engine = inside.engine, None  # a signal's handler runs as a real thread
        try:
            while self.holder is not self.home:
                try:
                    self._await_baton()
                except BaseException as error:
                    self.on_signal(error)
        finally:
            inside.engine = engine
        self.engine.host.world.raise_signalled()
        wanted, self.wanted = self.wanted, None
        return self.engine.host.switch_at_home(wanted)

    def _await_baton(self) -> None:
        while self.holder is not self.home:
            while self.senders:
                self.senders.pop().ring()
            self.home.bell.wait(HEARTBEAT)

    def await_handlers(self) -> None:
        """On the holder: wait until home has woken, and so has handled each signal so far."""
        if self.holder is self.home or self.home.stand_in is not None:
            return
        bell = Bell()
        self.senders.append(bell)
        self.home.bell.ring()
        bell.wait(HANDLER_GRACE)  # the handler may itself be waiting for the sender

    def catch_up(self) -> None:
        """If home is back from its real call, let the jobs go on that have waited for it."""
        while self.held_back and self.home.stand_in is None:
            api.let_go_on(self.held_back.pop(0))

    def puts_off(self, stop: Stop) -> bool:
        """Say whether a pause must wait for home, whose real call may need the other threads."""
        return self.home.stand_in is not None and stop.cause in ("real time", "interrupt")

    def _without_home(self, stack: Any) -> Any:
        """Home is in a real call. Return the next stack that can do without it, if there is one."""
        engine = self.engine
        while type(stack) is not ThreadStack and self.home.stand_in is not None:
            if engine.current is not engine.outside and engine.current is not engine.frozen:
                self.held_back.append(engine.current)
                stack = api.hold_back(engine.current).stack
            elif engine.stop is not None and self.puts_off(engine.stop):
                stack = api.withdraw_pause(engine).stack
            else:
                break
        return stack
