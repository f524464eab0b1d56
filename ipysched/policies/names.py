"""Policies by the names that users type."""

from ..kernel.policy import Policy
from .bands import Fifo, Quota, Shuffle, Strict
from .mlfq import Mlfq
from .ranks import EarliestDeadline, RateMonotonic, ShortestFirst
from .shares import Fair, Lottery, Stride

BY_NAME: dict[str, type[Policy]] = {
    "strict": Strict,
    "fifo": Fifo,
    "shortest_first": ShortestFirst,
    "earliest_deadline": EarliestDeadline,
    "shuffle": Shuffle,
    "rate_monotonic": RateMonotonic,
    "lottery": Lottery,
    "stride": Stride,
    "fair": Fair,
}
BUILT_IN = {kind.__name__: kind for kind in (*BY_NAME.values(), Quota, Mlfq)}
_ALSO = {
    "strictly_ordered": "strict",
    "one_thread": "fifo",
    "thread_pool": "fifo",
    "adv_thread_pool": "fifo",
    "cfs": "fair",
    "fcfs": "fifo",
    "sjf": "shortest_first",
    "edf": "earliest_deadline",
    "rm": "rate_monotonic",
}


def policy_of(value: object) -> Policy:
    """Return a policy, from itself, its class or its name."""
    if isinstance(value, Policy):
        return value
    if isinstance(value, str):
        name = value.strip().lower().replace("-", "_")
        if name in ("quota", "quoted_round_robin"):
            return Quota(1)
        if name in ("round_robin", "rr"):
            return Fifo(quantum=1)
        if name in ("srtf", "stcf"):
            return ShortestFirst(preemptive=True)
        if name == "mlfq":
            return Mlfq([10, 10, 10])  # as in the textbook's simulator
        for known, policy in BY_NAME.items():
            if _ALSO.get(name, name) in (known, policy.__name__.lower()):
                return policy()
    if isinstance(value, type) and issubclass(value, Policy):
        return value()
    raise ValueError(
        f"there is no policy {value!r}: use {', '.join(BY_NAME)}, mlfq, round_robin, a call such "
        "as Quota(1, p7=5), Mlfq([2, 4, 8]) or Fifo(quantum=2), or a Policy"
    )
