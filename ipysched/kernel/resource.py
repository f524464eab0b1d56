"""The base class on which channels, locks, events and mailboxes are built."""

from _thread import get_ident
from collections.abc import Callable
from typing import Any, ClassVar, Final

from mypy_extensions import mypyc_attr

from ..trace import kinds
from ..trace.recorder import Recorder
from ..trace.trace import ResourceInfo
from .actor import Actor
from .checks import name_of
from .clock import Clock
from .engine import Engine, here
from .limits import Limits
from .objects import PythonObject, attributes_of
from .operations import ANYONE
from .policy import Policy
from .waiting import Owner

# Stands in for the engine of a resource that no run has used yet.
UNUSED: Final = Engine(Policy(), 1, Clock(), Recorder(False), Limits())
UNUSED.closed = True


@mypyc_attr(allow_interpreted_subclasses=True)
class Resource(PythonObject, Owner):
    """Something that actors use, and may wait for.

    It keeps its identity from run to run, and each scheduler that uses it has contents of its
    own. Those of the last one to use it stand in its attributes, where they are quick to reach.

    A subclass records ACQUIRE, GRANT and RELEASE, so that the trace shows who holds it. If only a
    holder can release it, `_needs` names the holders too, so that a deadlock can be proven.
    """

    _role: ClassVar[str]
    _contents: ClassVar[tuple[str, ...]]  # the attributes that `_reset` sets
    _left: dict[str, Any] | None = None  # its readings before a run's tasklets were unwound
    # These stand until `__init__` has run, which a user's subclass may forget to call.
    _name: str = ""
    _engine: Engine = UNUSED
    _id: int = -1

    def __init__(self, name: object) -> None:
        super().__init__()
        self._name = self._role if name is None else name_of(name, f"a {self._role}")
        self._engine, self._id = UNUSED, -1  # a notebook calls this again for each run
        if name is not None:
            self._attach()  # so that the dashboard shows it even if nobody uses it

    @property
    def name(self) -> str:
        """What the results call it. Within a run, a name that repeats is numbered.

        The default is its kind, such as "lock". In a `%%setup` cell, it is its variable's name.
        """
        return self._engine.recorder.resources[self._id].name if self._id >= 0 else self._name

    def __repr__(self) -> str:
        return f"<{self._role} {self.name}>"

    def __reduce_ex__(self, protocol: object) -> Any:
        """A copy is a new one with the same settings, since its contents belong to a run."""
        if self._engine.steps and not self._engine.closed:
            raise TypeError(f"{self._role} {self.name!r} cannot be copied while a run is using it")
        return self._reduce_to_unused()

    def _reduce_to_unused(self) -> Any:
        of_a_run = {"_engine", *self._of_a_run()}
        state = {key: each for key, each in attributes_of(self).items() if key not in of_a_run}
        return _unused, (type(self),), state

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

    def _record(self, kind: int) -> None:
        self._engine.log.append(self._word(kind))

    def _title(self) -> str:
        return self.name

    def _poll_word(self) -> int:
        return self._word(kinds.POLL)

    def _caller(self) -> Actor:
        """Return the running actor, with the contents that belong to its run in place."""
        engine = here.engine
        if engine is not self._engine or engine.closing:
            self._attach()
        return engine.current

    def _do(self, function: Callable[..., Any], *args: Any) -> Any:
        """Do an operation that can wait, as `function(caller, *args)`."""
        return self._caller().do(ANYONE, function, *args)

    def _begin_call(self) -> Actor:
        """Begin an operation that is never awaited, and return the running actor."""
        me = self._caller()
        me.before_call(ANYONE)
        return me

    def _attach(self) -> Engine:
        """Take on the contents that belong to this thread's scheduler, and return its engine."""
        engine, old = here.engine, self._engine
        if old is not engine:
            if not self._name:
                raise TypeError(f"{type(self).__name__}.__init__ must call super().__init__()")
            if not old.closed:
                self._check_free(old, engine)
                old.roster.shelf[self] = [getattr(self, name) for name in self._of_a_run()]
            self._engine, self._left = engine, None
            if kept := engine.roster.shelf.pop(self, None):
                for name, value in zip(self._of_a_run(), kept, strict=True):
                    setattr(self, name, value)
            else:
                self._id = engine.recorder.add_resource(self._describe())
                self._reset()
        if engine.closing:
            self._preserve()
        return engine

    def _of_a_run(self) -> list[str]:
        return ["_id", *self._contents]

    def _check_free(self, old: Engine, engine: Engine) -> None:
        is_in_use = old.steps > 0 or not old.implicit
        if old.thread != get_ident() and is_in_use:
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
            return (self._left or self._readings())[name]  # no scheduler is open here
        if own.closed or engine.running or self in engine.roster.shelf:
            self._attach().current.look_at(self)
        return self._readings()[name]


def _unused(kind: Any) -> Any:
    resource = kind.__new__(kind)
    Resource.__init__(resource, None)
    return resource
