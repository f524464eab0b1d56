"""Policies by the names that users type."""

from collections.abc import Callable
from functools import partial

from ..kernel.policy import Policy
from .bands import Fifo, Quota, Shuffle, Strict
from .mlfq import Mlfq
from .ranks import EarliestDeadline, RateMonotonic, ShortestFirst
from .shares import Fair, Lottery, Stride

_CLASSES = (
    Strict, Shuffle, Quota, Fifo, ShortestFirst, Mlfq, Lottery, Stride, Fair, EarliestDeadline,
    RateMonotonic,
)  # fmt: skip
BUILT_IN: dict[str, type[Policy]] = {kind.__name__: kind for kind in _CLASSES}

BY_NAME: dict[str, Callable[..., Policy]] = {
    "strict": Strict,
    "shuffle": Shuffle,
    "quota": lambda default=1, **bands: Quota(default, **bands),
    "fifo": Fifo,
    "round_robin": lambda quantum=1: Fifo(quantum),
    "shortest_first": ShortestFirst,
    "srtf": partial(ShortestFirst, preemptive=True),
    # The default is that of the textbook's simulator.
    "mlfq": lambda quanta=(10, 10, 10), **options: Mlfq(quanta, **options),
    "lottery": Lottery,
    "stride": Stride,
    "fair": Fair,
    "earliest_deadline": EarliestDeadline,
    "rate_monotonic": RateMonotonic,
}
_SYNONYMS = {
    "strict": "strictly_ordered",
    "quota": "quoted_round_robin",
    "fifo": "fcfs one_thread thread_pool adv_thread_pool",
    "round_robin": "rr",
    "shortest_first": "sjf shortestfirst",
    "srtf": "stcf",
    "fair": "cfs",
    "earliest_deadline": "edf earliestdeadline",
    "rate_monotonic": "rm ratemonotonic",
}
BY_ANY_NAME = BY_NAME | {
    synonym: BY_NAME[name] for name, synonyms in _SYNONYMS.items() for synonym in synonyms.split()
}


def policy_of(value: object) -> Policy:
    """Return a policy, from itself, its class or its name."""
    if isinstance(value, Policy):
        return value
    if isinstance(value, str) and (
        make := BY_ANY_NAME.get(value.strip().lower().replace("-", "_"))
    ):
        return make()
    if isinstance(value, type) and issubclass(value, Policy):
        return value()
    raise ValueError(
        f"there is no policy {value!r}: use {', '.join(BY_NAME)}, a call such as Quota(1, p7=5), "
        "Mlfq([2, 4, 8]) or Fifo(quantum=2), or a Policy"
    )
