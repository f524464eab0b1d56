"""Simulated threads, as users make them."""

from .kernel.checks import count_of, name_of
from .kernel.dispatch import Dispatch
from .kernel.engine import Engine, here
from .policies.names import policy_of
from .trace.text import brief

MOST_WORKERS = 100_000


class Dispatcher:
    """A simulated thread, or a pool of them. It can be found by its name, if it has one."""

    def __init__(
        self, name: str | None = None, policy: object = "strict", workers: int = 1
    ) -> None:
        self.name = None if name is None else name_of(name, "a dispatcher")
        self.policy = policy_of(policy)
        self.workers = count_of(workers, "the number of workers", 1)
        if self.workers > MOST_WORKERS:
            raise ValueError(f"{workers:,} workers are too many: the limit is {MOST_WORKERS:,}")
        if self.name is not None:
            self._declare(here.engine, self.name)

    def __repr__(self) -> str:
        return f"Dispatcher({self.name!r}, policy={self.policy!r}, workers={self.workers})"

    def _declare(self, engine: Engine, name: str) -> None:
        roster = engine.roster
        if not engine.implicit and name in roster.declared:
            raise ValueError(f"there is a dispatcher {name!r} already: use another name")
        if name == "main":
            if roster.main.bands:
                raise ValueError("the dispatcher 'main' is in use: make it before any tasklet")
            engine.configure(roster.main, self.policy, self.workers)
            roster.dispatches[self] = roster.main
        roster.declared[name] = self
        dispatch_of(engine, self)


def dispatch_of(engine: Engine, dispatcher: Dispatcher | str | None) -> Dispatch:
    """Return a dispatcher's side in a run, from itself or its name."""
    roster = engine.roster
    if isinstance(dispatcher, str):
        if dispatcher != "main" and dispatcher not in roster.declared:
            raise ValueError(
                f"there is no dispatcher {dispatcher!r}: make it first, or use one of "
                f"{', '.join(dict.fromkeys(['main', *roster.declared]))}"
            )
        dispatcher = roster.declared.get(dispatcher)
    elif dispatcher is not None and not isinstance(dispatcher, Dispatcher):
        raise TypeError(f"a dispatcher is a Dispatcher or its name, not {brief(dispatcher)}")
    if dispatcher is not None and dispatcher not in roster.dispatches:
        name = dispatcher.name or f"private {len(roster.dispatches)}"
        roster.dispatches[dispatcher] = engine.new_dispatch(
            name, dispatcher.policy, dispatcher.workers
        )
    return roster.dispatches[dispatcher]
