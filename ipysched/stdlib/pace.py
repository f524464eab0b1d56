"""The one rule for real things.

While a run waits for something real, its other threads go on, and its clock goes no faster than a
real one. The run then has the finding `real time`.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable
from math import inf

from ..host import patches
from ..host.baton import Bell
from ..host.wall import perf_counter
from ..kernel import api
from ..kernel.checks import TICKS
from ..kernel.engine import Engine
from ..trace import kinds
from ..trace.stops import Stop
from . import outsiders

# All in real seconds.
NAP = 0.01  # between looks at the real things
LAST_CHANCE = 2.0  # for real threads that a run has had no dealings with, before it ends as blocked
LONG = 5.0  # after which the user is told what the run waits for


def remark(engine: Engine, text: str) -> None:
    """Make the finding `real time`. A run has it once."""
    engine.recorder.remarks.setdefault("real time", f"{text}, so this run may not repeat.")


def tell(text: str) -> None:
    """Tell the user something now, from any thread."""
    known = threading.get_ident() in vars(threading)["_active"]
    print(f"ipysched: {text}", file=sys.stderr, flush=True)
    if not known:  # a kernel's `print` has given this bare thread a `Thread`
        vars(threading)["_active"].pop(threading.get_ident(), None)


class Pace:
    """What one run knows of the real things round it."""

    def __init__(self, engine: Engine, look_again: Callable[[], None]) -> None:
        self.engine = engine
        self.look_again = look_again  # for what real threads have done unheard
        self.mail: deque[Callable[[], object]] = deque()  # from other threads
        self.bell = Bell()  # rung for each piece of mail
        # What is real and under way: a test of whether it still is, and the words for it.
        self.under_way: dict[Callable[[], object], str] = {}
        # Each looks at an idle event loop's socket, wakes the loop if need be, and says whether.
        self.pollers: dict[Callable[[], bool], None] = {}
        self.shares = False  # the run uses something that a real thread may use too
        self.waiting = 0  # tasks that wait for a lock, a queue or the like
        self.has_loop = False  # an event loop, which a real thread can wake
        self.pools_are_idle = False  # real ones were, and nothing real has run since
        self.paced = 0.0  # real seconds that the run has spent waiting
        self.told = False

    def post(self, action: Callable[[], object]) -> None:
        """From any thread, have the run do something soon."""
        self.mail.append(action)
        self.bell.ring()

    def expect(self, is_under_way: Callable[[], object], words: str) -> None:
        """Something real has begun, and the run may come to depend on it."""
        self.under_way[is_under_way] = words
        if self.engine.choices is not None:  # it races with the run, even if that never waits
            remark(self.engine, f"The run went on beside {words}")
        self.resume()

    def share(self) -> None:
        self.shares = True
        self.resume()

    def resume(self) -> None:
        if self.shares or self.under_way or self.pollers:
            api.ask_before_time_moves(self.engine)

    def deliver(self) -> bool:
        """Do what other threads have asked for. Say whether there was anything."""
        if not self.mail:
            return self._poll()
        while self.mail:
            self._act(self.mail.popleft())
        return True

    def _poll(self) -> bool:
        return bool(self.pollers) and any(poll() for poll in self.pollers)

    def _act(self, action: Callable[[], object]) -> None:
        engine = self.engine
        engine.outside.record(kinds.ACTOR)
        action()
        engine.current.record(kinds.ACTOR)

    def hear(self) -> bool:
        """Nothing is ready. Wait for any real things. Say whether the engine must look again."""
        if self.deliver():
            return True
        at_end = not self.engine.clock.awaited
        if not (self.under_way or (self.shares and self.waiting) or (at_end and self._is_open())):
            return False
        with patches.unsimulated():
            return self._keep_pace(at_end)

    def _is_open(self) -> bool:
        return bool(self.waiting or self.has_loop)

    def _cause(self, at_end: bool) -> str:
        """Return the words for something real that the run must wait for, or ""."""
        for is_under_way, words in [*self.under_way.items()]:
            if is_under_way():
                return words
            del self.under_way[is_under_way]
        if self.shares and (self.waiting or (at_end and self.has_loop)):
            return self._real_thread(at_end)
        return ""

    def _real_thread(self, at_end: bool) -> str:
        """Return the words for a real thread that may yet act on the run, or "".

        The search for a call that a pool's thread has not yet begun is slow. So before the end,
        it is repeated only if something outside the run may have submitted one since.
        """
        names = outsiders.candidates()[0]
        if not names and (at_end or not self.pools_are_idle):
            names = ["of a pool"] if outsiders.may_act(bool) else outsiders.candidates()[0]
        self.pools_are_idle = not names
        return f"the real thread {names[0]}" if names else ""

    def _keep_pace(self, at_end: bool) -> bool:
        engine = self.engine
        if not (cause := self._cause(at_end)):
            return self._before_the_end() if at_end else self.deliver()
        if not api.is_pending(engine):
            return False
        gap, began = api.seconds_to_next(engine), perf_counter()
        remark(engine, f"The run waited for {cause}, with its clock at real speed")
        action = self._wait(gap, lambda: self._cause(at_end))
        waited = perf_counter() - began
        api.pass_time(engine, waited if gap < inf else 0.0)
        if gap == inf:
            engine.host.world.clocks.let_pass(waited)
        if action is not None:
            self._act(action)
        engine.halt(engine.request)
        return True

    def _wait(self, seconds: float, cause: Callable[[], object]) -> Callable[[], object] | None:
        """Really wait while there is a cause, until there is mail. Return the first of that."""
        engine, end = self.engine, perf_counter() + seconds
        while (left := end - perf_counter()) > 0 and not (engine.request or engine.resuming):
            began = perf_counter()
            try:
                if engine.wall:  # whose event loops have sockets to look at
                    tick = engine.clock.tick + round(min(left, NAP) * TICKS)
                    engine.clock.wait(tick, lambda: bool(self.mail))
                elif not self.mail:
                    self.bell.wait(min(left, NAP))
                if self.mail:
                    return self.mail.popleft()
            except BaseException as error:  # from a signal's handler
                engine.host.world.on_signal(error)
            finally:
                self.paced += perf_counter() - began
            self.look_again()
            if engine.agenda or self._poll() or not (words := cause()):
                break
            if self.paced >= LONG and not self.told:
                self.told = True
                tell(
                    f"the run waits for {words}, so its clock goes at real speed. "
                    "To stop it, interrupt it."
                )
        return None

    def _before_the_end(self) -> bool:
        """Nothing in the run can go on, but for daemons. Give real threads a last chance."""
        engine, patience = self.engine, self.engine.patience
        self.look_again()
        if self.deliver():
            return True
        daemons_go_on = (
            engine.clock.latest and (patience.moves or 0) < engine.budget.limits.patience
        )
        if daemons_go_on or not self._is_open() or not api.is_pending(engine):
            return False
        lively, dormant = outsiders.candidates()
        if lively and engine.choices is None and self.paced < LAST_CHANCE:
            action = self._wait(LAST_CHANCE - self.paced, lambda: outsiders.candidates()[0])
            if action is not None:
                self.share()
                remark(engine, f"The run waited for the real thread {lively[0]}")
                self._act(action)
            engine.halt(engine.request)
            return True
        if self.shares and dormant:
            remark(engine, f"The run gave up waiting for the real thread {dormant[0]}")
            return engine.halt(Stop("blocked", "real threads", (", ".join(dormant),)))
        return False
