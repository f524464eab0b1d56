"""Simulated threads, as users make them."""

from typing import Any

from .kernel.checks import count_of, name_of, ticks_of, time_of
from .kernel.dispatch import Dispatch
from .kernel.engine import Engine, here
from .kernel.operations import OTHER_WORKERS
from .policies.names import policy_of
from .trace.text import brief

MOST_WORKERS = 100_000
FIFOS = ("agent", "individual", "cooperation")


def fifo_of(value: object) -> str:
    """Return the way in which a dispatcher's agents queue."""
    if (text := str(value).strip().lower()) not in FIFOS:
        raise ValueError(f"fifo cannot be {value!r}: use one of {', '.join(FIFOS)}")
    return text


def workers_of(value: object) -> int:
    if (workers := count_of(value, "the number of workers", 1)) > MOST_WORKERS:
        raise ValueError(f"{workers:,} workers are too many: the limit is {MOST_WORKERS:,}")
    return workers


class Dispatcher:
    """A set of simulated processors, called workers, with the queues that they serve.

    Give it, or its `name`, to `spawn` or to an `Agent`. Two dispatchers cannot have one name. Every
    scheduler has one called "main". `Dispatcher("main", …)` changes that one, and must come before
    anything is spawned there.

    - `policy` decides who runs next. The default is "strict", or for "main" the scheduler's.
    - `workers` is how many can be at work at once. The default is 1, or for "main" the scheduler's.
    - `switch_cost` is the time that a worker takes to go to a tasklet or agent other than its last.
      A worker's first is free, and nothing cuts a switch short. In a pool, a job saves the switch
      by going back to its last worker, if that is free and has run nobody else since.
    - `fifo` says how agents' messages queue. With "agent", all stand in the dispatcher's queue.
      With "individual", each agent has a queue. With "cooperation", each cooperation has one. Such
      queues take turns, and each is served by one worker at a time.
    - `batch` is how many messages such a queue may have handled in one turn. A batch above 1 turns
      "agent" into "individual".
    """

    def __init__(
        self,
        name: str | None = None,
        policy: object = None,
        workers: int | None = None,
        switch_cost: float = 0,
        fifo: str = "agent",
        batch: int = 1,
    ) -> None:
        self.name = None if name is None else name_of(name, "a dispatcher")
        main = here.engine.roster.main if name == "main" else None
        if policy is None:
            policy = "strict" if main is None else main.policy
        if workers is None:
            workers = 1 if main is None else main.workers
        self.policy = policy_of(policy)
        self._workers = workers_of(workers)  # with which each run begins
        self.switch_cost = time_of(switch_cost, "the cost of a switch")
        self.fifo, self.batch = fifo_of(fifo), count_of(batch, "a batch", 1)
        if self.name is not None:
            self._declare(here.engine, self.name)

    @property
    def workers(self) -> int:
        """The number of its workers. A number that is set during a run lasts for that run.

        If it is lowered, the workers that are busy finish their slices.
        """
        dispatch = here.engine.roster.dispatches.get(self)
        return self._workers if dispatch is None else dispatch.workers

    @workers.setter
    def workers(self, value: int) -> None:
        workers, engine = workers_of(value), here.engine
        engine.current.before_call(OTHER_WORKERS)
        dispatch_of(engine, self).resize(workers)
        if not engine.running:
            self._workers = workers
        engine.current.offer_switch(OTHER_WORKERS)

    def __repr__(self) -> str:
        usual = {"switch_cost": 0, "fifo": "agent", "batch": 1}
        own = {key: getattr(self, key) for key in usual if getattr(self, key) != usual[key]}
        rest = "".join(f", {key}={value!r}" for key, value in own.items())
        return f"Dispatcher({self.name!r}, policy={self.policy!r}, workers={self.workers}{rest})"

    def _tune(self, dispatch: Dispatch) -> Dispatch:
        dispatch.queue_messages(self.fifo, self.batch)
        infos = dispatch.recorder.dispatchers
        infos[dispatch.id] = infos[dispatch.id]._replace(shares_queues=self.fifo == "cooperation")
        if self.switch_cost:
            dispatch.charge_switches(ticks_of(self.switch_cost, "the cost of a switch"))
        return dispatch

    def _declare(self, engine: Engine, name: str) -> None:
        roster = engine.roster
        if not engine.implicit and name in roster.declared:
            raise ValueError(f"there is a dispatcher {name!r} already: use another name")
        if name == "main":
            if roster.main.bands:
                raise ValueError("the dispatcher 'main' is in use: make it before any tasklet")
            roster.main.configure(self.policy, self._workers)
            roster.dispatches[self] = self._tune(roster.main)
        roster.declared[name] = self
        dispatch_of(engine, self)


def dispatch_of(engine: Engine, dispatcher: Any) -> Dispatch:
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
        roster.dispatches[dispatcher] = dispatcher._tune(
            Dispatch(engine, name, dispatcher.policy, dispatcher._workers)
        )
    return roster.dispatches[dispatcher]
