"""Writes the trace."""

from array import array
from struct import pack
from typing import Any

from . import kinds
from .places import Place
from .trace import DispatcherInfo, LimitInfo, ResourceInfo, RouteInfo, Trace, numbered

CHUNK = 8192  # words
PRINTS_KEPT = 200_000  # characters


class Recorder:
    """Collects words in a list, which is fastest, and packs them a chunk at a time."""

    def __init__(self, recording: bool, detail: int) -> None:
        self.recording = recording
        self.detail = detail if recording else 0  # how many more texts and lines to keep
        self.log: list[int] = []
        self.clock: list[float] = []
        self.flushed = self.printed = self.armed = 0
        self.last_print = -1
        self.words: list[bytes] = []
        self.times: list[bytes] = []
        self.values = array("d")
        self.names = [""]
        self.numbers = array("q", [1])
        self.facts = array("q", [0])
        self.resources: list[ResourceInfo] = []
        self.routes: list[RouteInfo] = []
        self.limits: list[LimitInfo] = []
        self.dispatchers: list[DispatcherInfo] = []
        self.notes: dict[int, str] = {}
        self.places: dict[int, Place] = {}
        self.estimates: dict[int, float] = {}
        self.remarks: dict[str, str] = {}  # by topic, so that each is made once
        self.uses: dict[str, int] = {}
        self.resource_uses: dict[str, int] = {}

    def __len__(self) -> int:
        return self.flushed + len(self.log)

    def add_actor(self, name: str, facts: int) -> tuple[int, int]:
        """Return a new actor's id, and its number among those of its name."""
        number = self.uses[name] = self.uses.get(name, 0) + 1
        self.names.append(name)
        self.numbers.append(number)
        self.facts.append(facts)
        return len(self.names) - 1, number

    def add_resource(self, info: ResourceInfo) -> int:
        """Return a new resource's id. A name that repeats is numbered."""
        number = self.resource_uses[info.name] = self.resource_uses.get(info.name, 0) + 1
        self.resources.append(ResourceInfo(info.role, numbered(info.name, number), *info[2:]))
        return len(self.resources) - 1

    def write(self, word: int, note: str) -> None:
        """Record a word with a text."""
        if self.recording:
            self.notes[len(self)] = note
        self.log.append(word)

    def print(self, text: str) -> None:
        """Record printed text, while there is room. The pieces of one `print` make one event."""
        room = PRINTS_KEPT - self.printed
        if room <= 0 or not text:
            return
        self.printed += len(text)
        if len(text) >= room:
            text = text[:room] + "\n[later output is not in the trace]\n"
        last = len(self) - 1
        if last == self.last_print and not self.notes.get(last, "\n").endswith("\n"):
            self.notes[last] += text
        else:
            self.last_print = last + 1
            self.write(kinds.PRINT, text)

    def flush(self) -> None:
        """Pack the words so far. The lists keep their identity, because others append to them."""
        if self.recording and self.log:
            self.words.append(pack(f"{len(self.log)}q", *self.log))
            self.times.append(pack(f"{len(self.clock)}d", *self.clock))
        self.flushed += len(self.log)
        self.log.clear()
        self.clock.clear()

    def snapshot(self, **ending: Any) -> Trace:
        """Return the trace so far, which later recording leaves as it is."""
        self.flush()
        return Trace(
            recorded=self.recording,
            words=self.words[:],
            times=self.times[:],
            values=self.values[:],
            names=self.names[:],
            numbers=self.numbers[:],
            facts=self.facts[:],
            resources=self.resources[:],
            routes=self.routes[:],
            limits=self.limits[:],
            dispatchers=self.dispatchers[:],
            notes=dict(self.notes),
            places=dict(self.places),
            estimates=dict(self.estimates),
            remarks=tuple(self.remarks.values()),
            **ending,
        )
