"""Turns definitions into a model, in the current scheduler."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from types import FunctionType
from typing import Any, cast

from IPython.core.error import UsageError

from ..kernel.engine import here
from ..kernel.resource import Resource
from ..load.arrivals import numbered_arrivals
from ..load.periodic import periodic
from ..stackless import channel
from ..tasklets import spawn
from ..trace.places import with_inner
from .agents import make_agents, stand_ins
from .definitions import LASTING, Definition, Lasting, check_dispatcher
from .names import codes_of, set_up_by

_CALL = (lambda call, *args, **options: call(*args, **options)).__code__


def _nameless(value: object) -> Resource | None:
    """Return the resource that a value is, if it has no name and has not been used yet."""
    if issubclass(type(value), channel):
        value = cast(channel, value)._inner_
    unnamed = isinstance(value, Resource) and value._id < 0 and value._name == value._role
    return cast(Resource, value) if unnamed else None


class _Pinned:
    """The notebook's variables as a `%%setup` sees them when it may not assign to some."""

    def __init__(self, namespace: dict[str, Any], pinned: Collection[str]) -> None:
        self.namespace, self.pinned = namespace, pinned

    def __getitem__(self, name: str) -> Any:
        return self.namespace[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self.pinned:
            self.namespace[name] = value

    def __delitem__(self, name: str) -> None:
        del self.namespace[name]


class Builder:
    """Builds one run: what lasts, then each `%%setup`, then the agents and tasklets, in order."""

    def __init__(
        self, definitions: Iterable[Definition], namespace: dict[str, Any], lasting: Lasting
    ) -> None:
        self.definitions = [*definitions]
        self.namespace = namespace
        self.lasting = lasting
        self.agents: dict[str, list[Any]] = {}

    def _of_kind(self, *kinds: str) -> list[Definition]:
        return [definition for definition in self.definitions if definition.kind in kinds]

    def build(self, keep_policy: bool = False, pinned: Collection[str] = ()) -> None:
        """With `keep_policy`, the scheduler's policy overrides that of `%dispatcher main`.

        No `%%setup` changes a variable that is `pinned`.
        """
        namespace = self.namespace
        here.engine.recorder.definitions = tuple(map(str, self.definitions))
        for definition in self._of_kind("agent", "tasklet"):
            if definition.count is not None:
                here.engine.recorder.groups |= dict.fromkeys(definition.labels, definition.name)
        for definition in self._of_kind(*LASTING):
            self._renew(definition, keep_policy)
        for definition in self._of_kind("agent"):
            namespace[definition.name] = stand_ins(definition, partial(self._agents, definition))
        scope: Any = _Pinned(namespace, pinned) if pinned else namespace
        # A message that is sent meanwhile must not miss an agent that is still to be made.
        self._on_first_send(self._make_all_agents)
        try:
            self._name_after_variables()
            for definition in self._of_kind("setup"):
                assert definition.body is not None
                exec(definition.body.code, namespace, scope)
                self._name_after_variables()
            self._follow_set_up()
            for definition in self._of_kind("agent", "tasklet"):
                (self._agents if definition.kind == "agent" else self._spawn)(definition)
        finally:
            self._on_first_send(None)

    def _follow_set_up(self) -> None:
        """Fill in each `$n` that a `%%setup` has just given its value."""
        if not any(each.line.variables for each in self.definitions):
            return
        values = {name: self.namespace.get(name) for name in set_up_by(self.definitions)}
        for index, old in enumerate(self.definitions):
            new = old.with_variables(values) if old.line.variables.keys() & values else old
            if new is not old and old.kind != "tasklet":
                raise UsageError(
                    f"`{old}` is made before %%setup runs, and so cannot become `{new}`: "
                    "set the variables of its line in an ordinary cell"
                )
            self.definitions[index] = new
        here.engine.recorder.definitions = tuple(map(str, self.definitions))

    def _name_after_variables(self) -> None:
        """Let `door = Lock()` go by "door", and those in a list `forks` by "forks0" and so on."""
        codes = with_inner(codes_of(self.definitions))
        for name in sorted({name for code in codes for name in code.co_names}):
            value = self.namespace.get(name)
            if resource := _nameless(value):
                resource._name = name
            elif type(value) is list and value and _nameless(value[0]):
                for index, each in enumerate(value):
                    if resource := _nameless(each):
                        resource._name = f"{name}{index}"

    def _on_first_send(self, action: Callable[[], None] | None) -> None:
        for definition in self._of_kind("mailbox"):
            self.lasting[definition.name][0]._before_send = action

    def _make_all_agents(self) -> None:
        for definition in self._of_kind("agent"):
            self._agents(definition)
        self._on_first_send(None)

    def _renew(self, definition: Definition, keep_policy: bool) -> None:
        """Give the old objects a new start, so that every reference to them stays good."""
        copies = definition.copies(self.lasting)
        if definition.name == "main" and keep_policy:
            settings = definition.options | {"policy": here.engine.roster.main.policy}
        else:
            settings = definition.settings(self.namespace)
        for copy, label in zip(copies, definition.labels, strict=False):
            if definition.kind == "channel":
                Resource.__init__(copy, None)  # or a paused run would record the new settings
            type(copy).__init__(copy, label, **settings)
        self.namespace[definition.name] = definition.variable(copies)

    def _agents(self, definition: Definition) -> list[Any]:
        if definition.name not in self.agents:
            check_dispatcher(definition, here.engine.roster.declared)
            make_agents(definition, self.namespace, self.agents.setdefault(definition.name, []))
        return self.agents[definition.name]

    def _spawn(self, definition: Definition) -> None:
        check_dispatcher(definition, here.engine.roster.declared)
        body = definition.body
        assert body is not None
        options = definition.settings(self.namespace)
        # A single tasklet is copy 0, unless that would hide a variable of the notebook's.
        rate, most = options.pop("rate"), definition.options["count"]
        period = options.pop("period")
        hides = most is None and "index" in self.namespace
        code = body.code if hides or body.indexed is None else body.indexed
        # The trace notes where a tasklet was spawned, which should be the cell's first line.
        moved = _CALL.replace(co_filename=code.co_filename, co_firstlineno=code.co_firstlineno)
        from_cell = FunctionType(moved, {})
        if rate is not None:
            if period is not None:
                raise UsageError(f"{definition.name} has both --rate and --period: give one")
            function = FunctionType(code, self.namespace)
            given = {key: value for key, value in options.items() if value is not None}
            numbered_arrivals(function, rate, most, name=definition.name, **given)
            return
        for index, label in enumerate(definition.labels):
            function = FunctionType(code, self.namespace, None, (index,) * code.co_argcount)
            start = spawn if period is None else partial(periodic, period=period)
            from_cell(start, function, name=label, **options)
