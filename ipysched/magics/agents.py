"""The agents that `%%agent` cells define."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from ..agents.agent import Agent
from .definitions import Definition, copies_in


class CellAgent(Agent):
    """The base of an `%%agent` cell's class. It is set up before the cell's own `__init__` runs."""

    index = 0

    def __init__(self, *args: Any, **options: Any) -> None:
        if args or options:
            raise TypeError(
                f"{self.name} takes its name, priority and dispatcher from the %%agent line: "
                "call super().__init__() with no arguments, or leave the call out"
            )


class StandIn:
    """Holds an agent's variable until a run makes the agent, and then passes everything on to it.

    Using it during `%%setup`, or in another agent's `__init__`, makes the agent there and then.
    """

    __slots__ = ("_find", "_name")

    def __init__(self, name: str, find: Callable[[], Any]) -> None:
        object.__setattr__(self, "_name", name)
        object.__setattr__(self, "_find", find)

    def _agent(self) -> Any:
        agent = self._find()
        if agent is None:
            raise AttributeError(
                f"the agent {self._name} is made when a run starts. Use it in a %%setup or "
                "%%tasklet cell, or after `%run_scheduler --steps 0`."
            )
        return agent

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # IPython and pickle probe for such names
            raise AttributeError(name)
        return self._name if name == "name" else getattr(self._agent(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._agent(), name, value)

    def __repr__(self) -> str:
        return f"<agent {self._name}>"


def stand_ins(definition: Definition, find: Callable[[], list[Any]]) -> Any:
    """Return a value for the definition's variable. `find` gives its agents, if they exist."""

    def one(index: int, label: str) -> StandIn:
        return StandIn(label, lambda: next(iter(find()[index : index + 1]), None))

    return definition.variable([one(index, label) for index, label in enumerate(definition.labels)])


def placeholder(definition: Definition, namespace: dict[str, Any]) -> Any:
    """Return what a variable holds until the next run: the last one's agents, or else stand-ins."""
    if isinstance(copies_in(namespace.get(definition.name))[0], CellAgent):
        return namespace[definition.name]

    def find() -> list[Any]:
        later = namespace.get(definition.name)
        return [] if later is value else copies_in(later)

    value = stand_ins(definition, find)
    return value


def make_agents(definition: Definition, namespace: dict[str, Any], agents: list[Any]) -> None:
    """Make a definition's agents, add them to a list, and bind its variable."""
    assert definition.body is not None
    # A class for each copy, so that `seen = []` in the cell is private, as in a tasklet.
    make_class = FunctionType(definition.body.code, namespace)
    settings = definition.settings(namespace)
    for index, label in enumerate(definition.labels):
        kind = make_class(index, CellAgent)
        if "index" not in vars(kind):
            kind.index = index
        agent = object.__new__(kind)
        Agent.__init__(agent, label, **settings)
        agents.append(agent)
    # Bound before any `__init__` runs, so that two agents can refer to each other there.
    namespace[definition.name] = definition.variable(agents)
    for agent in agents:
        agent.__init__()
