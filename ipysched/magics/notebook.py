"""One shell's definitions, and the variables that they bind."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from IPython.core.error import UsageError

from ..dispatcher import Dispatcher
from ..kernel.engine import here
from ..sync.channel import Channel, Meeting
from ..trace.text import brief
from .definitions import BINDING, Definition, Lasting, check_names, copies_in
from .names import set_up_by
from .options import choices
from .values import policy_from


def _is_part(value: object) -> bool:
    """Say whether a value is part of some model, so that rebinding its name loses no data."""
    from ..agents.agent import Agent
    from ..agents.mailbox import Mailbox
    from .agents import StandIn

    parts = Meeting, Mailbox, Agent, StandIn, Dispatcher
    return all(isinstance(copy, parts) for copy in copies_in(value))


class Notebook:
    """The definitions, in the order of the model."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.definitions: dict[str, Definition] = {}
        self.lasting: Lasting = {}
        self._used: list[str] = []  # the names of those that the next run has, in its order
        self._ever_bound: set[str] = set()
        self._made_by_setup: set[str] = set()
        self._settings: dict[str, dict[str, Any]] = {}  # of channels, as the last run left them

    @cached_property
    def leftovers(self) -> Any:
        """What its runs have done to the variables of ordinary cells."""
        from .loan import Leftovers

        return Leftovers()

    def check(self, definitions: list[Definition], others: list[Definition]) -> None:
        """Refuse definitions that cannot stand beside some others."""
        standing = [*others]
        for new in definitions:
            check_names(new, standing)
            standing.append(new)
            if new.kind in BINDING and new.name not in self._ever_bound:
                self._check_variable(new, f"use another name, or `del {new.name}` first")
            if new.kind == "dispatcher":
                policy_from(new.options["policy"], self.namespace)

    def define(self, new: Definition) -> None:
        """Record a definition that has been checked, and bind its variable."""
        if self.definitions.get(new.name, new).kind != new.kind:
            self.forget(new.name)
        self.definitions[new.name] = new
        if new.kind in BINDING:
            self._ever_bound.add(new.name)
            self.namespace[new.name] = self._value(new)

    def find(self, name: str) -> Definition:
        if name not in self.definitions:
            raise UsageError(f"nothing is defined as {name!r}: {choices(name, self.definitions)}")
        return self.definitions[name]

    def _check_variable(self, definition: Definition, remedy: str) -> None:
        name = definition.name
        if name in self.namespace and not _is_part(self.namespace[name]):
            raise UsageError(
                f"the {definition.kind} {name} would overwrite your variable of that name, "
                f"which is {brief(self.namespace[name])}: {remedy}"
            )

    def check_variables(self) -> None:
        """Refuse to run if a definition's variable has been given to something else since."""
        for name, definition in self.definitions.items():
            if definition.kind in BINDING:
                remedy = f"rename yours and `del {name}`, or run `%scheduler forget {name}`"
                self._check_variable(definition, remedy)

    def _value(self, definition: Definition) -> Any:
        """Return what its variable holds until the next run. A paused run is not upset."""
        name = definition.name
        if definition.kind == "agent":
            from .agents import placeholder

            return placeholder(definition, self.namespace)
        copies, settings = definition.copies(self.lasting), definition.settings(self.namespace)
        if definition.kind == "channel":
            for channel in copies:
                _adjust(channel, **settings)
            self._settings[name] = _adjustable(copies[0])
        elif definition.kind == "dispatcher":
            for option, value in settings.items():
                setattr(copies[0], option, value)
            if name != "main":
                here.engine.roster.declared.setdefault(name, copies[0])
        return definition.variable(copies)

    def forget(self, name: str) -> None:
        """Drop a definition, and its variable unless that has been given to something else."""
        from .agents import CellAgent, StandIn

        definition, copies = self.definitions.pop(name), self.lasting.pop(name, [])
        self._settings.pop(name, None)
        value = copies_in(self.namespace.get(name))[0]
        is_agent = definition.kind == "agent" and isinstance(value, CellAgent | StandIn)
        if is_agent or (copies and value is copies[0]):
            del self.namespace[name]

    def forget_set_up(self, spared: Iterable[str]) -> None:
        """Take away the variables that the last run's `%%setup` cells made."""
        for name in self._made_by_setup.difference(spared):
            self.namespace.pop(name, None)
        self._made_by_setup &= set_up_by([*self.definitions.values()])

    def use(self, names: Iterable[str]) -> None:
        """Choose the definitions of the next run, and fill in each `$n` of theirs afresh."""
        self._used = [*names]
        self.adopt_settings()
        set_up = set_up_by(self.model)  # these still have what the last run left in them
        variables = {name: self.namespace[name] for name in self.namespace.keys() - set_up}
        for old in self.model:
            if (new := old.with_variables(variables)) is not old:
                self.check([new], [*self.definitions.values()])
                self.define(new)

    @property
    def model(self) -> list[Definition]:
        """The definitions that `use` has chosen."""
        return [self.definitions[name] for name in self._used]

    def reorder(self, names: Iterable[str]) -> None:
        self.definitions = {name: self.definitions[name] for name in names}

    def note_settings(self, settled: bool = True) -> None:
        """Remember how a run left the channels. If it is not `settled`, it may yet change them."""
        self._settings = {
            name: _adjustable(copies[0])
            for name, copies in self.lasting.items()
            if settled and isinstance(copies[0], Channel)
        }

    def adopt_settings(self) -> None:
        """Let `ch.preference = …` in an ordinary cell last. What a run sets ends with that run."""
        for name, before in self._settings.items():
            definition = self.definitions[name]
            changed = dict(_adjustable(self.lasting[name][0]).items() - before.items())
            if changed and definition.count is None:
                self.definitions[name] = definition.with_options(**changed)

    def build(self, definitions: list[Definition], keep_policy: bool) -> None:
        """Make a model of some of the definitions, in the current scheduler."""
        from .building import Builder

        set_up = set_up_by(definitions)
        # What %%setup made last time is taken away, so that nothing can pick up last run's state.
        self._made_by_setup = set_up - (self.namespace.keys() - self._made_by_setup)
        for name in self._made_by_setup:
            self.namespace.pop(name, None)
        Builder(definitions, self.namespace, self.lasting).build(keep_policy)
        self.check_variables()


def _adjustable(channel: Channel) -> dict[str, Any]:
    return {"preference": channel.preference, "schedule_all": channel.schedule_all}


def _adjust(channel: Channel, preference: str, capacity: int, schedule_all: bool) -> None:
    """Give a channel its new settings at once, as far as a run that may go on can bear it."""
    engine = channel._engine
    if engine.closed:
        name = channel._name
        Channel.__init__(channel, None, preference, capacity, schedule_all)
        channel._name = name
        return
    if (channel.preference, channel.schedule_all) != (preference, schedule_all):
        channel.preference, channel.schedule_all = preference, schedule_all
    if capacity != channel.capacity and not engine.roster.tasks:
        channel._capacity = capacity
        channel._reset()
