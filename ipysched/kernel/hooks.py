"""Reads a policy once, so that a dispatcher calls only the methods that it really has."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .jobs import JobQueue
from .policy import Policy, call_users
from .queues import RankedQueue, WeightedQueue

Hook = Callable[..., Any]


def _overrides(policy: Any, name: str, base: type = Policy) -> bool:
    return getattr(type(policy), name) not in (getattr(base, name), getattr(Policy, name))


def _method(policy: Any, name: str) -> Hook:
    method: Hook = getattr(policy, name)
    is_ours = type(policy).__module__.startswith("ipysched.")
    return method if is_ours else partial(call_users, method)


def _optional(policy: Any, name: str) -> Hook | None:
    method = getattr(policy, name)
    is_default = method is None or getattr(method, "__func__", method) is getattr(Policy, name)
    return None if is_default else _method(policy, name)


class Hooks:
    """A policy's settings and methods. A method is None if the policy does nothing there."""

    def __init__(self, policy: Any) -> None:  # a user's class, whose settings may be of any type
        self.preemptive = bool(policy.preemptive)
        self.banded = bool(policy.banded)
        self.hands_over = bool(policy.hands_over)
        self.picks_front = bool(policy.picks_front)
        self.first_band: object = policy.first_band

        self.pick = _method(policy, "pick")
        self.displaces = _method(policy, "displaces")
        self.urgency = _method(policy, "urgency")
        self.reconsiders = _method(policy, "reconsiders")
        self.quantum_for = _method(policy, "quantum_for")
        self.on_timer = _method(policy, "on_timer")
        self.rank = _optional(policy, "rank")
        self.weight_for = _optional(policy, "weight_for")
        self.on_ready = _optional(policy, "on_ready")
        self.on_start = _optional(policy, "on_start")
        self.on_work = _optional(policy, "on_work")
        self.on_stop = _optional(policy, "on_stop")
        self.note_for = _optional(policy, "note_for")
        self.reason = _optional(policy, "reason")

        # `on_start` and `reason` count only if a subclass overrides them below the class that has
        # set `picks_front`. That class knows that its own are not called.
        declarer = next(base for base in type(policy).__mro__ if "picks_front" in vars(base))
        listens = ("on_begin", "on_ready", "on_work", "on_stop", "quantum_for", "note_for")
        # A passive policy serves the front of the highest band, and never needs to be called.
        self.is_passive = self.picks_front and not (
            self.preemptive
            or bool(policy.quantum)
            or self.rank is not None
            or any(_overrides(policy, name) for name in listens)
            or any(_overrides(policy, name, declarer) for name in ("on_start", "reason"))
        )

    def new_queue(self) -> JobQueue:
        """Return an empty queue for one of the policy's bands."""
        if self.rank is not None:
            return RankedQueue(self.weight_for)
        return JobQueue() if self.weight_for is None else WeightedQueue(self.weight_for)
