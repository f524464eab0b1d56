"""A recorder that keeps only the recent part of a trace, for programs that run for days."""

from array import array
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ..trace.recorder import Recorder
from ..trace.trace import ResourceInfo, Trace

STRETCH = 500_000  # words; between one and two stretches are kept
Note = TypeVar("Note")


class Cut(NamedTuple):
    """A place where a trace can begin, with the words that set the scene there."""

    position: int
    chunks: int
    values: int
    step: int
    time: float
    scene: list[int]
    scene_values: list[float]


class RecentRecorder(Recorder):
    """At each cut, drops the older of two stretches, and reuses the numbers that only it had."""

    def __init__(self, detail: int) -> None:
        super().__init__(True, detail)
        self.first: Cut | None = None  # where the kept trace begins
        self.last: Cut | None = None
        self.free_actors: set[int] = set()
        self.free_resources: set[int] = set()
        self.gone_actors: set[int] = set()  # as of the last cut, so the kept trace may name them
        self.gone_resources: set[int] = set()

    def add_actor(self, name: str, facts: int) -> tuple[int, int]:
        index, number = super().add_actor(name, facts)
        if self.free_actors:
            index = self.free_actors.pop()
            self.names[index] = self.names.pop()
            self.numbers[index], self.facts[index] = self.numbers.pop(), self.facts.pop()
        return index, number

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
        time: float,
        scene: list[int],
        scene_values: list[float],
        gone_actors: Collection[int],
        gone_resources: Collection[int],
    ) -> None:
        self.flush()
        if (first := self.last) is not None:
            del self.words[: first.chunks], self.times[: first.chunks], self.values[: first.values]
            self.notes = {at: note for at, note in self.notes.items() if at >= first.position}
            self.places = {at: place for at, place in self.places.items() if at >= first.position}
            self.first, self.printed = first, sum(map(len, self.notes.values()))
        self.free_actors |= self.gone_actors
        self.free_resources |= self.gone_resources
        self.gone_actors = set(gone_actors) - self.free_actors
        self.gone_resources = set(gone_resources) - self.free_resources
        for uses, kept in (
            (self.uses, self.names),
            (self.resource_uses, [r.name for r in self.resources]),
        ):
            for name in uses.keys() - {name.split("#")[0] for name in kept}:
                del uses[name]
        self.last = Cut(
            self.flushed, len(self.words), len(self.values), step, time, scene, scene_values
        )

    def snapshot(self, **ending: Any) -> Trace:
        trace, first = super().snapshot(**ending), self.first
        if first is None:
            return trace

        def shifted(notes: dict[int, Note]) -> dict[int, Note]:
            return {at - first.position + len(first.scene): note for at, note in notes.items()}

        return replace(
            trace,
            words=[array("q", first.scene).tobytes(), *trace.words],
            times=[array("d", [first.time]).tobytes(), *trace.times],
            values=[*first.scene_values, *trace.values],
            notes=shifted(trace.notes),
            places=shifted(trace.places),
            first_step=first.step,
        )
