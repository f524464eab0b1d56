"""The seam on which channels, locks, events and mailboxes are built."""

from collections.abc import Callable
from threading import get_ident
from types import SimpleNamespace
from typing import Any, ClassVar

from ..trace import kinds
from ..trace.trace import ResourceInfo
from .checks import name_of
from .engine import Engine, here
from .waiting import Owner

# Stands in for the engine of a resource that no run has used yet.
UNUSED = SimpleNamespace(closed=True, current=SimpleNamespace(wary=True))


class Resource(Owner):
    """Something that actors use, and may wait for.

    It keeps its identity from run to run, and each scheduler that uses it has contents of its
    own. Those of the last one to use it stand in its attributes, where they are quick to reach.

    It says who holds it in two ways. It records ACQUIRE, GRANT and RELEASE, from which `why`, the
    findings and the dashboard know. And if only a holder can release it, `_needs` names them.
    """

    _role: ClassVar[str]
    _contents: ClassVar[tuple[str, ...]]  # the attributes that `_reset` sets
    _left: dict[str, Any] | None = None  # its readings before a run's tasklets were unwound

    def __init__(self, name: str | None) -> None:
        self._name = self._role if name is None else name_of(name, f"a {self._role}")
        self._engine: Any = UNUSED
        self._id = -1
        if name is not None:
            self._attach()  # so that the dashboard shows it even if nobody uses it

    @property
    def name(self) -> str:
        """As given, or else its role. Within a run, a name that repeats is numbered."""
        name: str = self._engine.recorder.resources[self._id].name if self._id >= 0 else self._name
        return name

    def __repr__(self) -> str:
        return f"<{self._role} {self.name}>"

    # What a subclass fills in, beside the methods of `Owner`.

    def _describe(self) -> ResourceInfo:
        return ResourceInfo(self._role, self._name)

    def _reset(self) -> None:
        """Be empty."""
        raise NotImplementedError

    def _readings(self) -> dict[str, Any]:
        """Return what users can read of its contents, by name."""
        return {}

    # What it calls.

    def _word(self, kind: int) -> int:
        return self._id << kinds.BITS | kind

    def _polled(self) -> int:
        return self._word(kinds.POLL)

    def _begin(self, operation: Callable[..., Any], *args: Any) -> Any:
        """Begin an operation that can wait. If this returns an awaitable, return that at once.

        It can be skipped if the current actor of `_engine` is not wary, and is a tasklet and the
        caller, which `me.stack is engine.probes[0]()` shows.
        """
        me = self._attach().current
        return me.before(True, operation, *args) if me.wary else None

    def _begin_call(self) -> Any:
        """Begin an operation that is never awaited, and return the running actor."""
        me = self._engine.current
        if me.wary or me.stack is not self._engine.probes[0]():
            me = self._attach().current
            if me.wary:
                me.approach(True)
        return me

    def _attach(self) -> Engine:
        """Take on the contents that belong to this thread's scheduler, and return its engine."""
        engine, old = here.engine, self._engine
        if old is not engine:
            if not old.closed:
                self._check_free(old, engine)
                old.roster.shelf[self] = [getattr(self, name) for name in ("_id", *self._contents)]
            self._engine, self._left = engine, None
            if kept := engine.roster.shelf.pop(self, None):
                for name, value in zip(("_id", *self._contents), kept, strict=True):
                    setattr(self, name, value)
            else:
                self._id = engine.recorder.add_resource(self._describe())
                self._reset()
        if engine.host.closing:
            self._preserve()
        return engine

    def _check_free(self, old: Engine, engine: Engine) -> None:
        if old.thread != get_ident() and (old.steps or not old.implicit):
            raise RuntimeError(
                f"{self._role} {self.name!r} belongs to a scheduler on another thread. "
                "Use it from that thread, or use ipysched.stackless.channel between threads."
            )
        if old.implicit and engine.host.standing and getattr(self, "_buffer", None):
            raise RuntimeError(
                f"{self.name!r} was filled outside, where Stackless tasklets cannot see it: "
                "use stackless.channel between them and the main tasklet"
            )

    def _preserve(self) -> None:
        if self._left is None:
            self._left = self._readings()

    def _read(self, name: str) -> Any:
        """Return a reading: in a run, that run's; after one, what it left."""
        engine, own = here.engine, self._engine
        if self._id >= 0 and own.closed and engine.implicit and not engine.running:
            return (self._left or self._readings())[name]
        if own.closed or engine.running or self in engine.roster.shelf:
            self._attach().current.look_at(self)
        return self._readings()[name]
