"""An agent's named states."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..kernel.checks import name_of, span_of

Hook = Callable[..., object]


class State:
    """One of an agent's states, with handlers of its own. In the class, write `busy = State()`.

    With `time_limit=(duration, state)`, the agent moves to that state by itself. Setting the state
    that an agent is in already does nothing.

    A state with a `parent` is nested in it. A handler is looked for in the present state, then in
    its parents, and then in "any". Entering a parent enters its `initial` child.

    Methods marked with `on_exit` run from the inner state outwards. Then those marked with
    `on_enter` run from the outer state inwards. They may not change the state, and an exception in
    one always ends the run.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        parent: State | None = None,
        initial: bool = False,
        time_limit: tuple[float, State | str] | None = None,
    ) -> None:
        self.name = "" if name is None else name_of(name, "a state")
        self.parent = parent
        self._initial_child: State | None = None
        self._has_children = False
        self._enter_hooks: list[Hook] = []
        self._exit_hooks: list[Hook] = []
        self.time_limit = time_limit and (span_of(time_limit[0], "a time limit"), time_limit[1])
        if parent is not None:
            if initial and parent._initial_child is not None:
                raise ValueError("a state can have only one initial child")
            parent._has_children = True
            parent._initial_child = self if initial else parent._initial_child
        elif initial:
            raise ValueError(
                "initial=True marks the first child of a parent state. "
                "To begin in a state, set self.state in __init__ or on_start."
            )

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = self.name or name

    def __repr__(self) -> str:
        return f"<state {self.name}>"

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, str) and other == self.name)

    def __hash__(self) -> int:
        return id(self)

    def on_enter(self, hook: Any) -> Any:
        """Decorate a method, to be called with the agent as it enters this state."""
        self._enter_hooks.append(hook)
        return hook

    def on_exit(self, hook: Any) -> Any:
        """Decorate a method, to be called with the agent as it leaves this state."""
        self._exit_hooks.append(hook)
        return hook

    def _lineage(self) -> list[State]:
        """Return this state and its parents, inner to outer."""
        return [self, *(self.parent._lineage() if self.parent is not None else [])]

    def _resolve(self) -> State:
        """Return the innermost state that entering this one leads to."""
        if not self._has_children:
            return self
        if self._initial_child is None:
            raise ValueError(f"state {self.name!r} has children: give one of them initial=True")
        return self._initial_child._resolve()


DEFAULT = State("default")
ANY = State("any")  # where the handlers of last resort are kept
