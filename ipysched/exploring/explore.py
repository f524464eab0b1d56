"""Searches the legal orders of a model for one that fails."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from ..host import patches
from ..host.seeds import set_aside
from ..kernel.checks import count_of, time_of
from ..kernel.limits import Limits
from ..policies.names import policy_of
from ..trace.text import brief
from ..trials.trial import Model, check_model
from .attempts import Runner, Settings
from .exploration import Exploration
from .search import Search
from .watch.scope import names_of

STEPS = 10_000


def explore(
    model: Model,
    runs: int | None = None,
    check: Callable[..., Any] | None = None,
    seed: int = 0,
    until: float | None = None,
    policy: object = "strict",
    steps: int = STEPS,
    patience: int = Limits.patience,
    preempt: bool = False,
    trace: object = (),
    slack: float = 0.05,
    endless: bool = False,
    starvation: bool = False,
    executor: Executor | None = None,
) -> Exploration:
    """Run a model in the orders that a real system could take, until one fails or none is left.

    A failure is an exception, a blocked end, a proven deadlock, a livelock, or a `check` that
    raises or returns something false other than None. The check is called after each run, with the
    Run if it takes an argument. A function that the model returns is a check too. A run that needs
    more than `steps` steps is inconclusive, and one in which only daemons move for `patience` steps
    is blocked. An interrupt ends the search, and keeps what it has found.

    With no `runs`, it makes 1,000, and up to 30,000 while a proof is within reach. Threads are
    switched wherever their accesses race; with `preempt`, plain tasklets are too. Threads and
    asyncio's tasks may lose `slack` seconds in all. An `endless` model is meant to go round for
    ever. With `starvation`, a cycle fails even if it could be left. An `executor` makes the random
    runs. `trace` names tools, such as tqdm, that are to be watched as libraries are.
    """
    check_model(model)
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(f"`executor` must be a concurrent.futures.Executor, not {brief(executor)}")
    settings = Settings(
        model, check, None if until is None else time_of(until, "until"), policy_of(policy),
        count_of(steps, "steps", 1), count_of(patience, "patience", 1), bool(preempt),
        names_of(trace), time_of(slack, "slack"),
    )  # fmt: skip
    search = Search(
        Runner(settings), count_of(seed, "a seed"),
        None if runs is None else count_of(runs, "the number of runs", 1),
        bool(endless), bool(starvation), executor,
    )  # fmt: skip
    with set_aside(), patches.held(), search.progress:
        try:
            search.go()
        except KeyboardInterrupt:
            search.result.interrupted = True
    return search.result


def assert_no_schedule_fails(model: Model, *args: Any, **options: Any) -> Exploration:
    """Explore, and raise `AssertionError` unless the search passes."""
    __tracebackhide__ = True
    result = explore(model, *args, **options)
    if result.interrupted and result.failure is None:
        raise KeyboardInterrupt
    if not result.passed:
        raise AssertionError(repr(result)) from result.error
    return result
