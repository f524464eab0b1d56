"""A recorder that keeps only the recent part of a trace, for programs that run for days."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from ..trace.recorder import Mark, Recorder
from ..trace.stops import Stop
from ..trace.trace import ResourceInfo, Trace, joined

STRETCH = 500_000  # words; between one and two stretches are kept


class Cut(NamedTuple):
    """A place where a trace can begin, with the words that set the scene there."""

    position: int
    chunks: int
    values: int
    step: int
    scene: Recorder


class RecentRecorder(Recorder):
    """At each cut, drops the older of two stretches, and reuses the numbers that only it had."""

    def _begin(self, detail: int | None) -> None:
        super()._begin(detail)
        self.first: Cut | None = None  # where the kept trace begins
        self.last: Cut | None = None
        self.free_actors: set[int] = set()
        self.free_resources: set[int] = set()
        self.gone_actors: set[int] = set()  # as of the last cut, so the kept trace may name them
        self.gone_resources: set[int] = set()

    def begin_again(self) -> None:
        """Forget everything but the dispatchers. The lists that others hold keep their identity."""
        self.flush()
        self._begin(None)

    def add_actor(self, name: str, number: int, facts: int) -> int:
        if not self.free_actors:
            return super().add_actor(name, number, facts)
        index = self.free_actors.pop()
        self.names[index], self.numbers[index], self.facts[index] = name, number, facts
        return index

    def add_resource(self, info: ResourceInfo) -> int:
        index = super().add_resource(info)
        if self.free_resources:
            index = self.free_resources.pop()
            self.resources[index] = self.resources.pop()
        return index

    def is_due(self, alive: int) -> bool:
        return self.flushed - (self.last.position if self.last else 0) > STRETCH + 20 * alive

    def cut(
        self,
        step: int,
        scene: Recorder,
        gone_actors: Collection[int],
        gone_resources: Collection[int],
    ) -> None:
        self.flush()
        if (first := self.last) is not None:
            del self.chunks[: first.chunks], self.values[: first.values]
            self.notes = {at: note for at, note in self.notes.items() if at >= first.position}
            self.first, self.printed = first, sum(map(len, self.notes.values()))
        self.free_actors |= self.gone_actors
        self.free_resources |= self.gone_resources
        self.gone_actors = set(gone_actors) - self.free_actors
        self.gone_resources = set(gone_resources) - self.free_resources
        for uses, kept in (
            (self.actor_names.uses, self.names),
            (self.resource_names.uses, [r.name for r in self.resources]),
        ):
            for name in uses.keys() - {name.split("#")[0] for name in kept}:
                del uses[name]
        self.last = Cut(self.flushed, len(self.chunks), len(self.values), step, scene)

    def snapshot(self, stop: Stop, since: Mark | None = None, **ending: Any) -> Trace:
        assert since is None, "a cut moves every mark"
        trace, first = super().snapshot(stop, **ending), self.first
        if first is None:
            return trace
        notes = {at - first.position: note for at, note in trace.notes.items()}
        pieces = first.scene.snapshot(stop, **ending), replace(trace, notes=notes)
        return joined(pieces, replace(trace, first_step=first.step))
