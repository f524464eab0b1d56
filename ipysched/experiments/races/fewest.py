"""Finds a failing schedule with the fewest switches."""

from collections.abc import Callable

from ..shrink import shrink
from ..strategies import Follower, Frontier, Plan

NUDGES = 100  # runs that are spent on plans near the one that was found


def fewest(
    default: Follower, plan: Plan, fails: Callable[[Follower], bool], least: int, tries: int
) -> Plan:
    """Return a plan that fails. If `tries` runs are enough to tell, none has fewer departures."""
    least, items = max(least, 1), sorted(plan.items())
    for size in range(least, min(len(items), 4)):  # often the rest only follow from the first
        if fails(follower := Follower(dict(items[:size]))):
            plan = follower.taken
            break
    if len(plan) > 2:
        plan = shrink(plan, fails, least, min(tries, NUDGES))
    if len(plan) <= least:
        return plan
    frontier, depth = Frontier(tries + 2), 0
    frontier.add(default)
    # All plans of one length are tried only if that can be finished, but the shortest in any case.
    while (depth := depth + 1) < len(plan) and (frontier.complete or depth == 1):
        for _ in range(min(frontier.waiting, tries)):
            if fails(follower := Follower(frontier.pop()[0])):
                return follower.taken
            frontier.add(follower)
    return plan
