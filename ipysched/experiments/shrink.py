"""Makes a failing schedule simpler."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from random import Random

from .strategies import Plan


def shrink(plan: Plan, fails: Callable[[Plan], Plan | None], least: int, tries: int) -> Plan:
    """Return a plan that fails with as few departures as `tries` runs can find.

    `fails` returns the departures that a plan really took, or None if it did not fail in the same
    way. No plan with fewer than `least` departures fails.
    """
    random = Random(0)
    candidates = _simpler(plan, random)
    for _ in range(tries):
        if len(plan) <= least:
            break
        taken = fails(next(candidates))
        if taken is None or len(taken) > len(plan):
            continue
        if len(taken) < len(plan):
            plan = taken
            candidates = _simpler(plan, random)
        else:  # no better, but it may have better neighbours
            candidates = _neighbours(taken, random)
    return plan


def _simpler(plan: Plan, random: Random) -> Iterator[Plan]:
    items = sorted(plan.items())
    size = 1
    while size < len(items):
        yield dict(items[:size])
        size *= 2
    while size := size // 2:
        for start in reversed(range(0, len(items), size)):
            yield dict(items[:start] + items[start + size :])
    yield from _neighbours(plan, random)


def _neighbours(plan: Plan, random: Random) -> Iterator[Plan]:
    # Without one departure, those after it meet other options, so they are nudged as well.
    items = sorted(plan.items())
    while True:
        start = random.randrange(len(items))
        kept = items[:start] + items[start + random.choice((0, 0, 1, 1, 2)) :]
        shift = random.choice((-2, -1, 0, 0, 1, 2))
        kept[start:] = [(position + shift, option) for position, option in kept[start:]]
        for _ in range(random.randrange(3) if kept else 0):
            index = random.randrange(len(kept))
            position, option = kept[index]
            kept[index] = position + random.randint(-2, 2), random.randint(1, option + 1)
        yield dict(kept)
