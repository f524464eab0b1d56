"""Agents that start and stop together."""

from __future__ import annotations

from contextlib import ExitStack
from types import TracebackType
from typing import Any, TypeVar

from ..kernel.checks import name_of
from ..kernel.engine import here
from ..trace import kinds
from ..trace.text import brief
from .member import Member, begin, discard_backlogs

REACTIONS = ("raise", "ignore", "stop", "stop_all")
Owned = TypeVar("Owned")


def reaction_of(value: object) -> str | None:
    """Return what a handler's exception does. None leaves it to the cooperation, or its parent."""
    text = str(value).strip().lower()
    if value is not None and text not in REACTIONS:
        raise ValueError(f"on_error cannot be {value!r}: use one of {', '.join(REACTIONS)}")
    return None if value is None else text


# By actor, the cooperations whose `with` blocks it is in.
_open_blocks: dict[object, list[Cooperation]] = {}


class Cooperation:
    """A group of agents that start and stop together.

    Agents join it with `cooperation=`, or by being made inside `with cooperation:`. Those of one
    block start together at its end, highest priority first. If the block raises, none starts. A
    cooperation with a `parent` is that one's child, and stops with it.

    `on_error` says what a handler's exception does: "raise" it from `run()`, "ignore" it, "stop"
    this cooperation, or "stop_all" from its topmost parent down. The default is the parent's, or
    else "raise".

    `stopping` is true once it has been told to stop, and no agent can join it then. `stopped` is
    true once it has finished.
    """

    def __init__(
        self,
        name: str | None = None,
        parent: Cooperation | None = None,
        on_error: str | None = None,
    ) -> None:
        self.name = "cooperation" if name is None else name_of(name, "a cooperation")
        self.parent = parent
        self.on_error = reaction_of(on_error)
        self.stopping = self.stopped = False
        self._engine = here.engine
        self._members: dict[Member, None] = {}
        self._children: dict[Cooperation, None] = {}
        self._resources = ExitStack()
        self._block: list[Member] | None = None
        self._telling = False
        self._lanes: dict[Any, Any] = {}  # by dispatcher, where its agents share one queue
        if parent is not None:
            parent._check_open()
            parent._children[self] = None

    def __repr__(self) -> str:
        return f"<cooperation {self.name}>"

    @property
    def agents(self) -> list[Any]:
        """Its agents that have not finished."""
        return [member.agent for member in self._members]

    @property
    def _root(self) -> Cooperation:
        return self if self.parent is None else self.parent._root

    @property
    def _reaction(self) -> str:
        return self.on_error or ("raise" if self.parent is None else self.parent._reaction)

    def own(self, resource: Owned) -> Owned:
        """Take charge of a resource, and return it.

        A context manager is entered now. Anything else needs a method `close`. The resources are
        closed in reverse order when the last agent and child has finished, or else at the end of
        the scheduler's block.
        """
        self._check_open()
        owned: Any = resource
        if hasattr(owned, "__exit__"):
            resource = self._resources.enter_context(owned)
        elif hasattr(owned, "close"):
            self._resources.callback(owned.close)
        else:
            raise TypeError(f"{self.name!r} cannot own {brief(resource)}: it has no close()")
        self._engine.roster.on_close[self._resources] = None
        return resource

    def stop(self, discard: bool = False) -> None:
        """Stop its children, then its agents, once their queued messages are handled.

        With `discard`, those messages are thrown away, and counted.
        """
        if self.stopped:
            return
        self._engine.check_thread()
        if not self.stopping:
            self.stopping = True
            self._record("is stopping")
        self._telling = True
        for child in [*self._children]:
            child.stop(discard)
        if discard:
            discard_backlogs(self._members)
        for member in sorted(self._members, key=lambda member: -member.level):
            member.stop()
        self._telling = False
        self._finish_if_empty()

    def __enter__(self) -> Cooperation:
        self._check_open()
        self._block = []
        _open_blocks.setdefault(here.engine.current, []).append(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        maker = here.engine.current
        if others := [each for each in _open_blocks.pop(maker, ()) if each is not self]:
            _open_blocks[maker] = others
        members, self._block = self._block or [], None
        if kind is not None:
            for member in members:
                member.has_finish = False
            self.stop(discard=True)
            return
        begin(sorted(members, key=lambda member: -member.level))

    def _check_open(self) -> None:
        if self.stopping:
            raise RuntimeError(f"{self.name!r} is stopping, so nothing more can join it")

    def _admit(self, member: Member) -> bool:
        """Take in an agent, and say whether its start must wait for the end of a `with` block."""
        self._engine = member.engine
        self._members[member] = None
        if self._block is not None:
            self._block.append(member)
        return self._block is not None

    def _record(self, what: str) -> None:
        self._engine.recorder.write(kinds.COOPERATION, f"{self.name} {what}")

    def _member_finished(self, member: Member) -> None:
        del self._members[member]
        self._finish_if_empty()

    def _finish_if_empty(self) -> None:
        if not self.stopping or self.stopped or self._telling or self._members or self._children:
            return
        self.stopped = True
        self._record("has stopped")
        self._engine.roster.on_close.pop(self._resources, None)
        try:
            self._resources.close()
        finally:
            if self.parent is not None:
                del self.parent._children[self]
                self.parent._finish_if_empty()


def open_cooperation() -> Cooperation | None:
    """Return the one whose `with` block the running code is in."""
    blocks = _open_blocks.get(here.engine.current)
    return blocks[-1] if blocks else None
