"""The recent part of a trace that keeps growing, at a cost that does not grow with it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...trace import kinds as k
from ...trace.trace import Trace, joined, length_of
from .arrays import Array, among, where
from .events import split
from .history import History
from .messages import demands
from .scene import scene_after
from .state import SWITCHES, timers
from .waits import holds

Fact = TypeVar("Fact")

SETTINGS = (*SWITCHES, *k.having(argument="resource", valued=True))
UNCUTTABLE = (k.HELD, k.LEND)  # a scene cannot yet say where such demands stand
ALWAYS = 12  # the first resources are there even when unused, so that they do not come and go


class Recent(NamedTuple):
    """A trace that sets the scene and then goes on. It has only the actors and so on that it uses.

    Its queues are right from the event `begin` on. Its figures and findings mean nothing.
    """

    trace: Trace
    begin: int
    settled: dict[tuple[int, int], int]  # how many earlier demands, by route and outcome
    numbers: dict[str, Array]  # that its actors, resources, routes and timers have in the whole


class Tail:
    """Keeps between half of `most` words and all of them, after a scene."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.whole = False  # no scene can be set for this run
        self.pieces: list[Trace] = []
        self.scene: list[Trace] = []
        self.timers = np.zeros(0, np.int64)  # the numbers of those in the scene
        self.armed = 0  # timers before the pieces
        self.settings: dict[int, dict[int, float]] = defaultdict(dict)  # by resource, then kind
        self.settled: Counter[tuple[int, int]] = Counter()

    def add(self, piece: Trace) -> Recent | None:
        """Take what is new since the last piece. Return None for as long as nothing is dropped."""
        self.whole |= bool(among(split(piece)[0], *UNCUTTABLE).any())
        if self.whole:
            return None
        self.pieces.append(replace(piece, dues={}, affinities={}, sources=(), stuck=frozenset()))
        # A large scene is slow to set, so it is then set more rarely.
        most = max(self.most, 2 * sum(map(length_of, self.scene)))
        sizes = [*accumulate(map(length_of, reversed(self.pieces)))]
        if sizes[-1] > most and len(sizes) > 1:
            self._cut(sum(size > most / 2 for size in sizes[1:]))
        return self._recent(piece) if self.scene else None

    def _recent(self, latest: Trace) -> Recent:
        kinds, args = split(*self.scene, *self.pieces)
        armed = np.count_nonzero(kinds == k.ARM) - len(self.timers)
        numbers = _used(latest, kinds, args, [route for route, _ in self.settled])
        numbers["timer"] = np.concatenate([self.timers, self.armed + np.arange(armed)])
        settings = [
            (resource << k.BITS | kind, kind, value)
            for resource in numbers["resource"].tolist()
            for kind, value in self.settings.get(resource, {}).items()
        ]
        opening = replace(
            joined([], latest),
            words=[np.array([word for word, _, _ in settings], np.int64).tobytes()],
            values=[value for _, kind, value in settings if k.TABLE[kind].valued],
        )
        new: dict[str, Any] = {what: partial(np.searchsorted, old) for what, old in numbers.items()}
        trace = _renumbered(joined([opening, *self.scene, *self.pieces], latest), new)
        steps = int(among(kinds, *k.having(state="running")).sum())
        return Recent(
            replace(_only(trace, numbers), first_step=latest.steps - steps),
            len(settings) + int(among(split(*self.scene)[0], *k.having(event=True)).sum()),
            {(int(new["route"](route)), how): n for (route, how), n in self.settled.items()},
            numbers,
        )

    def _cut(self, dropped: int) -> None:
        """Replace the scene and so many of the pieces with a new scene."""
        self.pieces, kept = self.pieces[:dropped], self.pieces[dropped:]
        recent = self._recent(self.pieces[-1])
        history, old = History(recent.trace), recent.numbers
        events, posts = history.events, demands(history)

        rows = events.of(*SETTINGS)
        changes = old["resource"][events.arg[rows]], events.kind[rows], events.values.at(rows)
        for resource, kind, value in zip(*(each.tolist() for each in changes), strict=True):
            self.settings[resource].pop(kind, None)  # so that they stay in the order of time
            self.settings[resource][kind] = value
        # One release by nobody says that a semaphore is a signal, which has no holders.
        signals = np.setdiff1d(events.arg[events.of(k.RELEASE)], holds(history).resource)
        for resource in old["resource"][signals].tolist():
            self.settings[resource][k.RELEASE] = 0
        rows = where(~posts.ended_as("handled", "queued", "in progress"))
        routes = old["route"][posts.route[rows]]
        self.settled.update(zip(routes.tolist(), posts.outcome[rows].tolist(), strict=True))
        self.armed += len(old["timer"]) - len(self.timers)
        self.timers = old["timer"][timers(history).leave == history.end]

        scene = scene_after(history)
        self.scene = [_renumbered(scene, {what: each.take for what, each in old.items()})]
        self.pieces = kept


def _renumbered(trace: Trace, new: Mapping[str, Callable[[Array], Array]]) -> Trace:
    """Return a trace whose words give new numbers to their actors, resources, routes and timers."""
    kind, arg = split(trace)
    for what, renumber in new.items():
        rows = among(kind, *k.having(argument=what))
        arg[rows] = renumber(arg[rows])
    rows = kind == k.PRIORITY
    arg[rows] = new["actor"](arg[rows] >> 4) << 4 | arg[rows] & 15
    # A policy's note has its actor as its first figure.
    values = np.array(trace.values, float)
    firsts = (np.roll(kind, 1) == k.NOTE)[among(kind, *k.having(valued=True))]
    values[firsts] = new["actor"](values[firsts].astype(np.int64))
    words = arg.astype(np.int64) << k.BITS | kind
    return replace(trace, words=[words.tobytes()], values=values.tolist())


def _used(trace: Trace, kind: Array, arg: Array, more_routes: list[int]) -> dict[str, Array]:
    """Return the actors, resources and routes that some words need, in order."""

    def used(what: str, *more: Sequence[int] | Array) -> Array:
        named = arg[among(kind, *k.having(argument=what))]
        return np.unique(np.concatenate([named, *(np.asarray(each, np.int64) for each in more)]))

    numbers = used("route", more_routes)
    routes = [trace.routes[route] for route in numbers.tolist()]
    first = range(min(ALWAYS, len(trace.resources)))
    return {
        "route": numbers,
        "actor": used("actor", [0], arg[kind == k.PRIORITY] >> 4, [each.agent for each in routes]),
        "resource": used("resource", first, [each.mailbox for each in routes]),
    }


def _only(trace: Trace, numbers: Mapping[str, Array]) -> Trace:
    """Return a trace with only these of its actors, resources and routes, numbered from 0."""
    actors, resources = (
        {old: new for new, old in enumerate(numbers[what].tolist())}
        for what in ("actor", "resource")
    )
    routes = [trace.routes[route] for route in numbers["route"].tolist()]
    limits = {old: new for new, old in enumerate(sorted({each.limit for each in routes} - {-1}))}

    def by_actor(facts: Mapping[int, Fact]) -> dict[int, Fact]:
        return {actors[actor]: fact for actor, fact in facts.items() if actor in actors}

    return replace(
        trace,
        names=[trace.names[actor] for actor in actors],
        numbers=[trace.numbers[actor] for actor in actors],
        facts=[trace.facts[actor] for actor in actors],
        resources=[trace.resources[resource] for resource in resources],
        routes=[
            each._replace(
                mailbox=resources[each.mailbox],
                agent=actors[each.agent],
                limit=limits.get(each.limit, -1),
            )
            for each in routes
        ],
        limits=[
            trace.limits[limit]._replace(agent=actors[trace.limits[limit].agent])
            for limit in limits
        ],
        dues=by_actor(trace.dues),
        last_places=by_actor(trace.last_places),
        failures=(),
        affinities={},
        unseen=(),
        stuck=frozenset(),
    )
