"""One run's share of the standard library, and the place of each of its objects in the trace."""

import os
import weakref
from collections.abc import Callable
from itertools import count
from typing import Any

from ..host import patches
from ..host.baton import Baton
from ..kernel.engine import Engine
from ..kernel.resource import Resource
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.stops import Stop
from ..trace.trace import ResourceInfo
from .finalisers import Collections
from .names import name_for
from .pace import Pace
from .readings import Readings


class World:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.pace, self.clocks = Pace(engine, self.look_again), Readings(engine)
        self.hear = self.pace.hear
        self.gates: dict[int, Any] = {}  # by the id of the object
        self.locks: dict[Any, Any] = {}  # those that are held or shown, and their `Mutex`
        self.threads: dict[Any, Any] = {}  # by `Thread`, the simulated side of each that is alive
        self.ended: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()  # see `join`
        self.adopt: Any = None  # while a pool takes a call, it is given the thread that it starts
        self.calls: dict[int, Any] = {}  # by the id of its future, each call in a pool
        self.pools: dict[Any, None] = {}
        # The daemon threads that libraries have started: which library, and whether in a task.
        self.services: dict[Any, tuple[str, bool]] = {}
        self.has_threads = False
        self.unseen: set[int] = set()  # the calls whose exception nobody has asked for
        self.conditions: weakref.WeakSet[Any] = weakref.WeakSet()  # that the run has made
        self.operation: Any = None  # the call of a queue or the like that is under way
        self.lenders: dict[Any, Any] = {}  # see `wake_to_retry`
        self.unheard: dict[Callable[[], None], None] = {}  # see `look_again`
        self.thread_numbers, self.pool_numbers = count(1), count()
        self.main: Any = None  # the code outside the tasklets, once it has joined the run
        self.main_task: Any = None  # to which signals go
        self.main_thread: Any = None  # its `Thread`, if the others can see that end
        self.signalled: BaseException | None = None  # raised by a handler, and not yet delivered
        self.polls = 0  # steps in which a thread has only looked at something
        self.lookout: Any = None
        self.returning: set[Any] = set()  # the absences of threads that are back, and want a turn
        self.on_close: list[Callable[[], object]] = []
        self.complaints: list[str] = []  # about how the run's threads have ended
        engine.host.world = self
        engine.roster.on_close[self] = None

    @property
    def baton(self) -> Baton:
        host = self.engine.host
        if host.baton is None:
            host.load_stacks()
            host.baton = Baton(self.engine, self.on_signal)
        baton: Baton = host.baton
        return baton

    def has_mail(self) -> bool:
        return bool(self.pace.mail)

    def must_give_way(self) -> bool:
        """Say whether a thread that is back from a real call still waits for its turn."""
        self.returning -= {absence for absence in [*self.returning] if absence.over}
        return bool(self.returning) and self.operation is None and self.engine.choices is None

    def look_again(self) -> None:
        """Notice what was done to awaited locks and queues where no patch could hear of it."""
        for look in [*self.unheard]:
            self.pace._act(look)

    def on_signal(self, error: BaseException) -> None:
        """A signal's handler has raised an exception while the main thread was waiting."""
        if self.signalled is not None and isinstance(error, KeyboardInterrupt):
            raise error  # the run takes no notice, so leave it as it is
        self.signalled = error
        self.pace.post(self.raise_signalled)

    def raise_signalled(self) -> None:
        """Raise that exception in the main thread, or if the run has none, end the run with it."""
        error, self.signalled, main = self.signalled, None, self.main_task
        if error is None:
            return
        if main is None or main.ended or not main.weight:
            self.engine.abort(error, "by a signal's handler")
        elif main is self.engine.current:
            main.fail_next(error)
        else:
            main.interrupt(error)

    def _spares(self) -> list[Any]:
        """Return the threads that a library has started for tasks, and that idle with a timeout.

        Their library lets such a one go, and starts another on demand.
        """
        return [
            task
            for task, (_, is_for_tasks) in self.services.items()
            if is_for_tasks and task.due is not None and task.waiting is not None
            if task.waiting.word & kinds.MASK == kinds.WAIT_RECEIVE
        ]

    def only_spares_move(self) -> bool:
        """Say whether the only daemons that will move by themselves are spares, which time out."""
        moving = {
            task
            for task in self.engine.roster.tasks
            if not task.weight
            if task.due is not None or (task.waiting is None and not task.parked)
        }
        return bool(moving) and moving == {*self._spares()}

    def end_spares(self) -> None:
        """The run is over for now. Their library would give them work from outside it, in vain."""
        for task in self._spares():
            task.kill()

    def note_services(self) -> None:
        """The run has stopped. Say which daemon threads of libraries will not go on without it."""
        engine, spares = self.engine, {*self._spares()}
        alive = [
            (task.name, library)
            for task, (library, _) in self.services.items()
            if not task.ended and task not in spares
        ]
        self.complaints = [
            f"The thread {name}, which {library} started, is ended with its run, "
            "and will do nothing that it is given afterwards. To keep it, use that library once "
            "before the run, or in an `ipysched.unsimulated()` block."
            for name, library in alive[:3]
        ]
        if self.complaints and engine.stop and engine.stop.status == "finished":
            engine.recorder.remarks.setdefault("ended thread", self.complaints[0])

    def close(self) -> None:
        while self.on_close:
            self.on_close.pop()()
        while self.locks:
            self.locks.popitem()[1].free()
        self.gates.clear()
        self.threads.clear()  # those that are stuck in real calls


def world_of(engine: Engine) -> World:
    world: World = engine.host.world or World(engine)
    return world


class Gate(Resource):
    """An object's place in one run's trace, under the name that the program has for it."""

    def __init__(
        self,
        engine: Engine,
        thing: Any,
        role: str,
        size: float = 0,
        name: str | None = None,
        owned: bool = False,
    ) -> None:
        self._engine, self.role = engine, role
        self._name = name or name_for(thing, engine.current) or role
        self._id = engine.recorder.add_resource(ResourceInfo(role, self._name, size, owned=owned))
        self.queue = WaitQueue(self, self._word(kinds.WAIT))
        gates, key = world_of(engine).gates, id(thing)
        self.thing = weakref.ref(thing, lambda gone: gates.pop(key, None))
        gates[key] = self

    def __repr__(self) -> str:
        return f"<gate {self.name}>"

    def note(self, kind: int) -> None:
        self._engine.log.append(self._id << kinds.BITS | kind)


def gate_of(engine: Engine, thing: Any) -> Any:
    return (engine.host.world or World(engine)).gates.get(id(thing))


def _on_turn(engine: Engine) -> None:
    """A run starts or stops. While it was paused, the patches may not have been in place."""
    if (world := engine.host.world) is not None and not engine.closing:
        world.pace.pools_are_idle = False
        world.pace.resume()
        if engine.stop is None:
            world.look_again()
            world.pace.deliver()
        elif not engine.host.is_script:
            world.note_services()


def _leave_run() -> None:
    """A new process is no part of the run, and has none of its other threads."""
    if (engine := patches.inside.engine) is not None:
        engine.halt(Stop("finished"))
    patches.inside.engine = None


patches.TURNS.append(_on_turn)
patches.add_switch(Collections().switch)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_run)
