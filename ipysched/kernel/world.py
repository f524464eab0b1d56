"""All that belongs to one run. `Pacing` and then `Engine` add the behaviour."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from random import Random
from threading import get_ident
from typing import TYPE_CHECKING, Any, cast

from ..trace.recorder import Recorder
from ..trace.text import brief
from .actor import Actor
from .choices import Chooser
from .clock import NEVER, Clock
from .dispatcher import Dispatch, Dispatcher
from .limits import Limits
from .policies import Policy, Strict

if TYPE_CHECKING:
    from .engine import Engine
    from .tasklet import Tasklet

STRIDE = 256  # steps between looks at the rare things; Python allocates no int up to this


class World:
    """A run's dispatchers, clock and recorder, and who is running."""

    __slots__ = (
        "__weakref__", "agenda", "awaited", "chooser", "clock", "closed", "context", "credit",
        "current", "daemons_alone", "declared", "detailed", "dispatches", "facade", "failure",
        "frozen", "fuel", "granted", "implicit", "last_step", "limits", "log", "main", "newcomers",
        "on_close", "outside", "polls", "random_state", "recorder", "request", "resuming",
        "running", "seed", "shelf", "start", "stop", "streams", "tasklets", "thread", "times",
        "turn", "until", "wall",
    )  # fmt: skip

    hosted = False  # True where the thread's own code is one of the tasklets

    def __init__(
        self,
        policy: Policy | None = None,
        *,
        workers: int = 1,
        seed: int | None = None,
        wall: bool = False,
        trace: bool = True,
        limits: Limits = Limits(),  # noqa: B008 - frozen
        chooser: Chooser | None = None,
        implicit: bool = False,
    ) -> None:
        self.seed, self.limits, self.chooser = seed, limits, chooser
        self.implicit = implicit  # a thread's default, which nobody asked for
        self.facade: Any = None  # its public Scheduler
        self.thread = get_ident()
        self.recorder = Recorder(trace, limits.detail)
        self.log, self.times = self.recorder.log, self.recorder.clock
        self.detailed = self.recorder.detail > 0
        self.clock = Clock(wall)
        self.wall = self.polls = wall  # polls: something can come up between any two slices

        self.main = Dispatch(cast("Engine", self), "main", policy or Strict(), workers)
        self.dispatches: dict[Dispatcher | None, Dispatch] = {None: self.main}
        self.declared: dict[str, Dispatcher] = {}
        self.agenda: deque[Dispatch] = deque()  # those that may have something to start
        self.resuming: deque[Any] = deque()  # actors whose work is done

        self.outside = Actor("", 0)
        self.outside.id, self.outside.band, self.outside.dispatch = 0, deque(), self.main
        self.current: Any = self.outside
        self.tasklets: dict[Tasklet, None] = {}  # alive, oldest first
        self.awaited = 0  # of those, the ones that are not daemons

        self.daemons_alone = (0, 0)  # see Engine._needs_daemons

        self.fuel = self.granted = 0  # steps until the next checkpoint, and up to it
        self.credit = STRIDE  # other operations until the limits are looked at
        self.until = self.last_step = NEVER  # a tick, and a step
        self.start = (0, 0)  # steps and words when run() was called
        self.request: str | None = None  # a reason to pause soon; any thread may set it
        self.stop: tuple[str, str] | None = None  # the status, and the reason
        self.failure: BaseException | None = None
        self.turn: Dispatch | None = None  # whose turn it was at a pause
        self.frozen: Actor | None = None  # paused in the middle of its code
        self.running = False
        self.closed: bool = False

        self.streams: dict[str | None, Random] = {}
        self.random_state: Any = None
        self.context: Any = None  # the one that handlers run in
        self.shelf: dict[Any, list[Any]] = {}  # contents of resources that another engine has used
        self.newcomers: dict[Any, Callable[[Engine], None]] = {}  # made since the last run
        self.on_close: dict[Any, None] = {}  # each is closed with the run

    @property
    def steps(self) -> int:
        return self.granted - self.fuel

    def check_thread(self) -> None:
        if self.thread != get_ident():
            raise RuntimeError(
                "this scheduler belongs to another thread: use it from the thread that made it"
            )

    def check_idle(self) -> None:
        self.check_thread()
        if self.running:
            raise RuntimeError(
                "the scheduler is running, so its own code cannot run, restart or close it: "
                "use schedule() to let others run, or join() to wait for one"
            )

    def stream(self, name: str | None) -> Random:
        """Return the named source of random numbers. None is the scheduler's own."""
        if name not in self.streams:
            self.streams[name] = Random(None if self.seed is None else repr((self.seed, name)))
        return self.streams[name]

    def declare(self, dispatcher: Dispatcher) -> None:
        """Let a dispatcher be found by its name."""
        assert dispatcher.name is not None
        if not self.implicit and dispatcher.name in self.declared:
            raise ValueError(f"there is a dispatcher {dispatcher.name!r} already: use another name")
        if dispatcher.name == "main":
            if self.main.used:
                raise ValueError("the dispatcher 'main' is in use: make it before any tasklet")
            self.main.configure(dispatcher.policy, dispatcher.workers)
            self.dispatches[dispatcher] = self.main
        self.declared[dispatcher.name] = dispatcher
        self.dispatch_of(dispatcher)

    def dispatch_of(self, dispatcher: Dispatcher | str | None) -> Dispatch:
        if isinstance(dispatcher, str):
            if dispatcher != "main" and dispatcher not in self.declared:
                raise ValueError(
                    f"there is no dispatcher {dispatcher!r}: make it first, or use one of "
                    f"{', '.join(dict.fromkeys(['main', *self.declared]))}"
                )
            dispatcher = self.declared.get(dispatcher)
        elif dispatcher is not None and not isinstance(dispatcher, Dispatcher):
            raise TypeError(f"a dispatcher is a Dispatcher or its name, not {brief(dispatcher)}")
        if dispatcher is not None and dispatcher not in self.dispatches:
            name = dispatcher.name or f"private {len(self.dispatches)}"
            self.dispatches[dispatcher] = Dispatch(
                cast("Engine", self), name, dispatcher.policy, dispatcher.workers
            )
        return self.dispatches[dispatcher]
