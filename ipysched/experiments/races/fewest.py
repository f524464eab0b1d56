"""Finds a failing schedule with the fewest switches."""

from collections.abc import Callable

from ..shrink import shrink
from ..strategies import Follower, Frontier, Plan


def fewest(
    default: Follower, plan: Plan, fails: Callable[[Follower], bool], least: int, tries: int
) -> Plan:
    """Return a plan that fails. If `tries` runs are enough to tell, none has fewer departures."""
    least, items = max(least, 1), sorted(plan.items())
    for size in range(least, min(len(items), 4)):  # often the rest only follow from the first
        if fails(follower := Follower(dict(items[:size]))):
            plan = follower.taken
            break
    frontier = Frontier(tries)
    frontier.add(default)
    for _ in range(tries):
        if len(plan) <= least or not frontier.waiting:
            break
        follower = Follower(frontier.pop()[0])
        least = max(least, len(follower.plan))
        if len(plan) > least and fails(follower):
            return follower.taken
        frontier.add(follower)
    return shrink(plan, fails, least, tries)
