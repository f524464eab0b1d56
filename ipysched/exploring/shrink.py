"""Makes a failing schedule simpler."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import Any

from .strategies import OF_ACTORS, Follower, Plan

Fails = Callable[[Follower], bool]  # runs a schedule, and says whether it fails in the same way


class _ByName(Follower):
    """Knows a choice by whose it is and how many that one has had, and an option by its actor.

    So when one departure is left out, the later ones are still made at the same places.
    """

    def __init__(self, wishes: dict[Any, int] | None, plan: Plan) -> None:
        super().__init__(plan)
        self.wishes = wishes  # if None, it follows the plan
        self.made: dict[Any, int] = {}
        self.counts: Counter[Any] = Counter()

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        engine, of_actors = self.watch.engine, what in OF_ACTORS
        who = engine.current if engine.current.id else engine.previous
        place = what, who.id, self.watch.site
        self.counts[place] += 1
        key = place, self.counts[place]
        names = [each.id for each in options] if of_actors else [*range(len(options))]
        if self.wishes is None:
            option = super().pick(position, what, options)
        else:
            option = names.index(wish) if (wish := self.wishes.get(key)) in names else 0
        if option:
            self.made[key] = names[option]
        return option


def without_needless(plan: Plan, fails: Fails, tries: int) -> None:
    """Try a failing schedule without each stretch of its departures, in about so many runs.

    To leave out two that are neighbours joins two turns of each of two threads.
    """
    if fails(Follower({})) or len(plan) == 1:
        return
    fails(best := _ByName(None, plan))
    tried: set[Any] = set()
    for _ in range(tries):
        wishes = next((each for each in _shorter([*best.made.items()]) if each not in tried), None)
        if wishes is None:
            return
        tried.add(wishes)
        if fails(shorter := _ByName(dict(wishes), {})) and len(shorter.made) < len(best.made):
            best = shorter


def _shorter(items: list[Any]) -> Iterator[tuple[Any, ...]]:
    """Yield a list without each of its halves, then quarters, and at last each pair and item."""
    size = len(items)
    while size := size // 2 + (size == 3):
        for end in range(len(items), size - 1, -size if size > 2 else -1):
            yield (*items[: end - size], *items[end:])


def try_single(fails: Fails, tries: int) -> None:
    """Try the schedules that have one departure, until one fails or there have been so many."""
    fails(default := Follower({}))
    plans = (
        {position: option}
        for position, width in enumerate(default.widths)
        for option in range(1, width)
        if default.whats[position] != "spin"
    )
    any(fails(Follower(plan)) for plan in islice(plans, tries))


def shrink(plan: Plan, fails: Fails, least: int, tries: int) -> Plan:
    """Return a plan that fails with as few departures as about `tries` runs can find.

    No plan with fewer than `least` departures fails.
    """
    if len(plan) <= least or not tries:
        return plan
    plan = _without_bystanders(plan, fails, tries // 4)
    random = Random(0)
    candidates = _simpler(plan, random)
    for _ in range(tries - tries // 4):
        if len(plan) <= least:
            break
        follower = Follower(next(candidates))
        if not fails(follower) or len(follower.taken) > len(plan):
            continue
        if len(follower.taken) < len(plan):
            plan = follower.taken
            candidates = _simpler(plan, random)
        else:  # no better, but it may have better neighbours
            candidates = _neighbours(follower.taken, random)
    return plan


class _Scribe(Follower):
    """Notes who took each turn."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.turns: list[int] = []
        self.fronts: set[int] = set()  # among them are those that were held back for good
        # The options taken, by what was decided, or for a switch by who was running.
        self.others: dict[str | int, list[int]] = defaultdict(list)

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        option = super().pick(position, what, options)
        if what == "band":
            self.turns.append(options[option].id)
            self.fronts.add(options[0].id)
        elif what == "switch":
            self.others[options[0].id].append(option)
            self.turns += [options[option].id] * bool(option)
        else:
            self.others[what].append(option)
        return option


class _Mimic(Follower):
    """Keeps the order of some actors' turns, and lets the rest come when they would."""

    def __init__(self, scribe: _Scribe, cast: set[int]) -> None:
        super().__init__({})
        self.cast = cast
        self.turns = (actor for actor in scribe.turns if actor in cast)
        self.others = {what: iter(taken) for what, taken in scribe.others.items()}

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        taken = next(self.others.get(options[0].id if what == "switch" else what, iter(())), 0)
        if what not in ("band", "switch"):
            return min(taken, len(options) - 1)
        if options[0].id not in self.cast or (what == "switch" and not taken):
            return 0
        places = {actor.id: option for option, actor in enumerate(options)}
        return next((places[actor] for actor in self.turns if actor in places), 0)


def _without_bystanders(plan: Plan, fails: Fails, tries: int) -> Plan:
    """Stop steering each actor that has nothing to do with the failure."""
    scribe = _Scribe(plan)
    fails(scribe)
    cast = {*scribe.turns, *scribe.fronts}
    for actor in sorted(cast)[:tries]:
        mimic = _Mimic(scribe, cast - {actor})
        if fails(mimic):
            cast.remove(actor)
            plan = min(plan, mimic.taken, key=len)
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
