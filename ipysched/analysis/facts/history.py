"""A trace as numpy columns. Every table, figure, explanation and view starts here."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from ...trace import kinds as k
from ...trace.places import Place
from ...trace.trace import (
    AGENT,
    ARRIVAL,
    DAEMON,
    DISPATCHER_SHIFT,
    GIVEN_SHIFT,
    MAIN,
    RECORD,
    DispatcherInfo,
    Trace,
    numbered,
    place_at,
)
from .arrays import Array, Changes, among
from .events import decode
from .spans import ENDED, TAKEN_AWAY, Slices, Spans, slices_of, spans_of

Result = TypeVar("Result")
_IS_DONE_TO = np.array([kind.done_to for kind in k.TABLE])


class History:
    """Actors, resources and routes go by their numbers in the trace; actor 0 is nobody."""

    def __init__(self, trace: Trace) -> None:
        if not trace.recorded:
            raise RuntimeError(
                "this run has no trace, only a status and a time: "
                "run it again without --no-trace or trace=False"
            )
        self.trace = trace
        self.names = np.fromiter(map(numbered, trace.names, trace.numbers), object)
        facts = np.asarray(trace.facts)
        self.is_agent: Array = facts & AGENT > 0
        self.is_daemon: Array = facts & DAEMON > 0
        self.is_main: Array = facts & MAIN > 0
        self.is_arrival: Array = facts & ARRIVAL > 0
        self.dispatcher: Array = (facts >> DISPATCHER_SHIFT).astype(np.int32)  # of each actor
        self.first_priority: Array = (facts & 7).astype(np.int8)
        self.given_priority: Array = (facts >> GIVEN_SHIFT & 7).astype(np.int8)
        self.resource_names = np.array([resource.name for resource in trace.resources], object)
        roles = np.array([resource.role for resource in trace.resources], object)
        self.is_channel: Array = roles == "channel"
        self.is_record: Array = roles == RECORD
        self.route_mailbox = np.array([route.mailbox for route in trace.routes], np.int32)
        self.route_agent = np.array([route.agent for route in trace.routes], np.int32)
        self.route_kind = np.array([route.kind for route in trace.routes], object)
        self.events = decode(trace, self.route_agent)
        self.time = self.events.time  # of each event, and then of the end
        self.end = len(self.events)
        self.derived: dict[Any, Any] = {}

    @cached_property
    def spans(self) -> Spans:
        return spans_of(self.events, self.subjects, self.is_agent)

    @cached_property
    def slices(self) -> Slices:
        return slices_of(self.events, self.spans, self.is_agent, self.priority_at)

    @cached_property
    def actors(self) -> Array:
        """The tasklets and agents that took part, in the order they were made."""
        return self.events.arg[self.events.of(k.SPAWN)]

    @cached_property
    def last_span(self) -> Array:
        """For each actor, its row of `spans` at the end."""
        rows: Array = self.spans.offsets[1:] - 1
        return rows

    @cached_property
    def ended(self) -> Array:
        """For each actor, the event that ended it, or `end`."""
        ended = np.full(len(self.names), self.end, np.int32)
        rows = self.spans.state == ENDED
        ended[self.spans.actor[rows]] = self.spans.begin[rows]
        return ended

    def time_at(self, rows: Array) -> Array:
        """Return the times of these events, with NaN for those that the run has not reached."""
        return np.where(rows < self.end, self.time[rows], np.nan)

    def subjects(self, rows: Array) -> Array:
        """Return the tasklet or agent that each of these events is about."""
        events = self.events
        kind, arg = events.kind.take(rows), events.arg.take(rows)
        subject = np.where(_IS_DONE_TO.take(kind), arg, events.actor.take(rows))
        changed, queued = kind == k.PRIORITY, among(kind, k.POST, *TAKEN_AWAY)
        subject[changed] = arg[changed] >> 4
        subject[queued] = self.route_agent[arg[queued]]
        return subject

    @cached_property
    def _priorities(self) -> tuple[Changes, Array]:
        rows = self.events.of(k.PRIORITY)
        arg = self.events.arg[rows]
        return Changes(arg >> 4, rows), (arg & 7).astype(np.int8)

    def priority_at(self, actors: Any, events: Any) -> Array:
        """Return the priority of each actor after each event, with any that it inherits."""
        changes, priorities = self._priorities
        first: Array = self.first_priority.take(actors)
        if not len(priorities):
            return first
        change = changes.latest(actors, events)
        return np.where(change >= 0, priorities[change], first)

    def step_of(self, events: Any) -> Array:
        """Return the step in which each event happened: the last to have begun, or 0."""
        steps: Array = np.searchsorted(self.slices.begin, np.asarray(events, np.int32), "right") - 1
        return np.maximum(steps, 0)

    def step_after(self, event: int) -> int:
        """Return the first step whose state shows an event, as users number it."""
        return self.trace.first_step + min(int(self.step_of(event)) + 1, len(self.slices))

    def start_of(self, step: int) -> int:
        """Return the event with which a step begins. The state at a step is all before it."""
        return int(self.slices.begin[step]) if step < len(self.slices) else self.end

    def dispatcher_of(self, actor: int) -> DispatcherInfo:
        return self.trace.dispatchers[int(self.dispatcher[actor])]

    def on_dispatcher(self, fact: str) -> Array:
        """Return, for each actor, one of the facts of its dispatcher, such as "banded"."""
        facts: Array = np.array([getattr(each, fact) for each in self.trace.dispatchers])
        return facts[self.dispatcher]

    @cached_property
    def is_real(self) -> Array:
        """A mask, by actor, of threads, pools' calls and asyncio's tasks."""
        own_worker = self.on_dispatcher("thread") | self.on_dispatcher("calls")
        mask: Array = own_worker | self.on_dispatcher("loop") | (self.is_main & ~self.is_daemon)
        return mask

    @cached_property
    def _whereabouts(self) -> tuple[Changes, Array]:
        rows, sites = self.events.sites
        rows, sites = rows[sites > 0], sites[sites > 0]
        return Changes(self.subjects(rows), rows), np.append(sites, np.int32(-1))

    def site_at(self, actors: Any, events: Any) -> Array:
        """Return the last site in the user's code at which each actor was seen, or -1."""
        changes, sites = self._whereabouts
        return np.where(
            events < self.events.placed_until, sites[changes.latest(actors, events)], -1
        )

    def sites_of(self, rows: Array) -> Array:
        """Return where in the code each of these spans was spent, or -1."""
        spans = self.spans
        actor, begin = spans.actor[rows], spans.begin[rows]
        kind = self.events.kind[begin]
        inside = np.where(self.is_agent[actor], among(kind, k.HANDLE, k.FAILED), kind != k.END)
        # One that is not over is where it has got to.
        event = np.where(spans.finish[rows] == self.end, self.end, begin)
        return np.where(inside, self.site_at(actor, event), -1)

    def lines_of(self, sites: Array) -> Array:
        """Return a number for each site, which is the same for sites on one line.

        Python may give one call different sites, before and after it has tuned the code.
        """
        distinct, where = np.unique(sites, return_inverse=True)
        numbers: dict[Place | None, int] = {}
        places = (place_at(self.trace.sources, site) for site in distinct.tolist())
        return np.array([numbers.setdefault(place, len(numbers)) for place in places], int)[where]

    def place_of(self, span: int) -> Place | None:
        """Return where in the code an actor was during a span, if it was in the user's."""
        actor = int(self.spans.actor[span])
        if span == self.last_span[actor] and actor in self.trace.last_places:
            return self.trace.last_places[actor]
        return place_at(self.trace.sources, int(self.sites_of(np.array([span]))[0]))


def derived(function: Callable[[History], Result]) -> Callable[[History], Result]:
    """Compute something once for each history."""

    @wraps(function)
    def once(history: History) -> Result:
        if function not in history.derived:
            history.derived[function] = function(history)
        result: Result = history.derived[function]
        return result

    return once
