"""The class that users' agents derive from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from ..dispatcher import Dispatcher, dispatch_of
from ..functions import check_plain
from ..kernel.checks import count_of, name_of, priority_of, span_of
from ..kernel.engine import here
from ..trace.text import brief
from .cooperation import Cooperation, open_cooperation, reaction_of
from .limits import Limit, Reaction, drop
from .mailbox import Mailbox
from .matching import kind_of
from .member import Handler, Member, Subscription
from .states import ANY, DEFAULT, State

Method = TypeVar("Method", bound=Callable[..., Any])
States = State | str | Iterable[State | str] | None
Filter = Callable[[Any], object] | None


class _Declared(NamedTuple):
    kind: type
    mailbox: Mailbox | None
    where: Filter
    state: States
    thread_safe: bool


def on(
    kind: type,
    mailbox: Mailbox | None = None,
    where: Filter = None,
    state: States = None,
    thread_safe: bool = False,
) -> Callable[[Method], Method]:
    """Make a method the handler for a kind of message. The arguments are `Agent.subscribe`'s."""
    declared = _Declared(kind_of(kind), mailbox, where, state, thread_safe)

    def mark(method: Method) -> Method:
        check_plain(method, "a handler")
        vars(method).setdefault("subscribes_to", []).append(declared)
        return method

    return mark


class Agent:
    """An object that handles messages, one at a time. Mark its handlers with `on`.

    `name`, `priority`, `dispatcher` and `tickets` are as for `spawn`. `on_error` says what a
    handler's exception does, as for a `Cooperation`. The default is that of its cooperation.

    A subclass may define `on_start(self)`, which is queued like a message when the agent is made.
    `on_finish(self)` is queued when it is stopped, behind the messages that still wait.

    A handler cannot wait. It may use a channel if that needs no wait: the tasklet at the other end
    becomes ready, and the handler goes on.
    """

    on_error: str | None = None

    def __init__(
        self,
        name: str | None = None,
        priority: int | str = 0,
        dispatcher: Dispatcher | str | None = None,
        cooperation: Cooperation | None = None,
        on_error: str | None = None,
        tickets: int | None = None,
    ) -> None:
        if "_member" in vars(self):
            raise RuntimeError(f"{self.name} is set up already: call super().__init__() once")
        stem = type(self).__name__ if name is None else name_of(name, "an agent")
        self.on_error = reaction_of(on_error or self.on_error)
        if not isinstance(cooperation, Cooperation | None):
            raise TypeError(f"`cooperation` must be a Cooperation, not {cooperation!r}")
        if cooperation is None:
            cooperation = open_cooperation()
        if cooperation is not None:
            cooperation._check_open()
        engine, level = here.engine, priority_of(priority)
        member = self._member = Member(engine, dispatch_of(engine, dispatcher), stem, level, self)
        member.cooperation = cooperation
        if tickets is not None:
            member.actor.give_tickets(tickets)
        methods = {
            key: value for cls in type(self).__mro__[::-1] for key, value in vars(cls).items()
        }
        for key in methods.keys() & {"on_start", "on_finish"}:
            check_plain(methods[key], "a handler")
        self._states = {
            state.name: state
            for state in (DEFAULT, ANY, *methods.values())
            if isinstance(state, State)
        }
        for key, method in methods.items():
            for declared in getattr(method, "subscribes_to", ()) if callable(method) else ():
                self._subscribe(declared, getattr(self, key))
        member.start(here.engine, dispatcher)

    @cached_property
    def _member(self) -> Member:
        raise RuntimeError(
            f"this {type(self).__name__} is not set up: call super().__init__() first in __init__"
        )

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    @property
    def name(self) -> str:
        """What the results call it. The default is the name of its class."""
        return self._member.name

    @cached_property
    def mailbox(self) -> Mailbox:
        """Its own mailbox, to which it alone can subscribe."""
        return self._member.mailbox

    @property
    def cooperation(self) -> Cooperation | None:
        """The `Cooperation` that it belongs to, or None."""
        cooperation: Cooperation | None = self._member.cooperation
        return cooperation

    @property
    def alive(self) -> bool:
        """False once it has been stopped and has finished."""
        return not self._member.ended

    @property
    def priority(self) -> int:
        """The priority of all its messages. If it is set during a run, those that wait move too."""
        return self._member.level

    @priority.setter
    def priority(self, value: int | str) -> None:
        self._member.engine.check_thread()
        self._member.actor.rerank(priority_of(value))

    @property
    def state(self) -> State:
        """Its `State`, which is equal to the state's name. Set it to a state or to a name."""
        return self._member.state

    @state.setter
    def state(self, value: State | str) -> None:
        self._member.check_exclusive("change state")
        self._member.switch_to(self._state(value))

    def restart_time_limit(self, duration: float | None = None) -> None:
        """Count the present state's time limit from now, as a watchdog does at a sign of life.

        That is the innermost state which has one. A `duration` replaces its own, this once.
        """
        member = self._member
        member.engine.check_thread()
        member.check_exclusive("restart its time limit")
        for state in member.state._lineage():
            if state.time_limit is not None:
                span = state.time_limit[0] if duration is None else duration
                span_of(span, "a time limit")
                if not member.stopping:
                    member.start_time_limit(state, span)
                return
        raise RuntimeError(
            f"{self.name} is in the state {member.state.name!r}, which has no time limit to "
            "restart: give it one, as in State(time_limit=(5, idle))"
        )

    def _state(self, value: State | str) -> State:
        if isinstance(value, State):
            return self._states.setdefault(value.name, value) if value.name else value
        if not isinstance(value, str) or value not in self._states:
            known = ", ".join(name for name in self._states if name != ANY.name)
            raise ValueError(
                f"{self.name} has no state {brief(value)}: its states are {known}. "
                "Declare one in the class, as in `busy = State()`."
            )
        return self._states[value]

    def _states_of(self, states: States) -> list[State]:
        """Return the states that a handler is for. A name that is new makes a state."""
        given = [states] if isinstance(states, State | str) else [*(states or [DEFAULT])]
        for state in given:
            if isinstance(state, str) and state not in self._states:
                self._states[state] = State(state)
        return [self._state(state) for state in given]

    def subscribe(
        self,
        kind: type,
        handler: Handler,
        mailbox: Mailbox | None = None,
        where: Filter = None,
        state: States = None,
        thread_safe: bool = False,
    ) -> None:
        """Have `handler(message)` called for messages of the class `kind`, or of its subclasses.

        The most specific class wins. A class that is defined again under the same name, as when a
        cell runs twice, counts as the same kind.

        - `mailbox` is a shared `Mailbox` to listen to. The default is the agent's own.
        - `where` is a function that must accept a message as it is sent. An agent has one such
          filter for each kind and mailbox, and it applies in every state.
        - `state` is the state in which the handler is used, or a list of states. The default is
          "default". A handler for "any" is used wherever there is no other.
        - `thread_safe=True` lets the handler overlap with other such handlers in a pool. It may
          then not change the agent's state, subscriptions or time limit. Each overlapping handler
          gets a row of its own in the timeline, such as Catalogue#2.

        A second handler for the same kind, mailbox and state raises `ValueError`.
        """
        check_plain(handler, "a handler")
        member = self._member
        member.check_exclusive("subscribe")
        declared = _Declared(kind_of(kind), mailbox, where, state, thread_safe)
        source = self._subscribe(declared, handler)
        member.forget_routes(source)
        source._subscribers[member] = None

    def _subscribe(self, declared: _Declared, handler: Handler) -> Mailbox:
        member = self._member
        kind, mailbox, where, states, thread_safe = declared
        mailbox = member.mailbox if mailbox is None else mailbox
        if not isinstance(mailbox, Mailbox):
            raise TypeError(f"{self.name} can subscribe to a Mailbox, not to {brief(mailbox)}")
        if mailbox._owner not in (None, member):
            raise ValueError(
                f"{self.name} cannot subscribe to {mailbox.name}'s own mailbox: only its owner "
                "can. Use a shared Mailbox, which any number of agents can subscribe to."
            )
        if where is not None:
            check_plain(where, "a filter")
        subscriptions = member.subscriptions.setdefault(mailbox, {})
        old = subscriptions.get(kind, Subscription({}, None))
        new = dict.fromkeys(self._states_of(states), handler)
        if new.keys() & old.handlers.keys():
            raise ValueError(
                f"{self.name} has a handler for {kind.__name__} from that mailbox in that state "
                "already: unsubscribe first, or branch inside one handler"
            )
        if where is not None and old.where not in (None, where):
            raise ValueError(
                f"{self.name} has a filter for {kind.__name__} from that mailbox already. A filter "
                "runs at the send, in every state: give one, and test the rest in the handlers."
            )
        if thread_safe:
            member.share(handler)
        subscriptions[kind] = Subscription(old.handlers | new, where or old.where)
        return mailbox

    def unsubscribe(self, kind: type, mailbox: Mailbox | None = None, state: States = None) -> None:
        """Undo `subscribe`, in the given states or else in all. Queued messages find no handler."""
        member = self._member
        member.check_exclusive("unsubscribe")
        mailbox = member.mailbox if mailbox is None else mailbox
        subscriptions = member.subscriptions.get(mailbox, {})
        if kind in subscriptions:
            handlers = subscriptions[kind].handlers
            for each in [*handlers] if state is None else self._states_of(state):
                handlers.pop(each, None)
            if not handlers:
                del subscriptions[kind]
            member.forget_routes(mailbox)

    def limit(self, kind: type, most: int, then: Reaction = drop) -> None:
        """Let at most `most` messages of a kind wait for this agent, from all mailboxes together.

        The message that is being handled does not count. `then` says what becomes of one more:
        `drop`, `drop_oldest`, `abort`, `redirect(…)` or `transform(…)`. `limit(object, n)` sets one
        shared limit for all the kinds that have none of their own.
        """
        if not isinstance(then, Reaction):
            raise TypeError(
                f"then cannot be {brief(then)}: use drop, drop_oldest, abort, redirect(mailbox) "
                "or transform(function), all from ipysched"
            )
        self._member.set_limit(Limit(kind_of(kind), count_of(most, "a limit"), then))

    def stop(self, discard: bool = False) -> None:
        """Take no more messages, and finish after the queued ones, or `discard` them."""
        self._member.engine.check_thread()
        self._member.stop(discard)
