"""Writes the trace."""

from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import takewhile
from struct import Struct
from types import CodeType
from typing import Any, Final, NamedTuple

from . import kinds, text
from .lines import LineEvent
from .places import PLUMBING, Place, call_name
from .stops import Stop
from .trace import (
    DispatcherInfo,
    LimitInfo,
    Messages,
    ResourceInfo,
    RouteInfo,
    Source,
    Trace,
    numbered,
    place_at,
)

ATOMS: Final = text.ATOMS
keep: Final = text.keep

CHUNK: Final = 8192  # words
PRINTS_KEPT: Final = 200_000  # characters
NOWHERE: Final = -1  # the site of what has no code of the user's


class Mark(NamedTuple):
    """A place in the recording: how much of each came before it."""

    chunks: int = 0
    words: int = 0
    values: int = 0


class Numbering:
    """Numbers the users of each name, so that no two go by the same."""

    def __init__(self) -> None:
        self.uses: dict[str, int] = {}
        self.odd = False  # a name was given that looks like a numbered one

    def next(self, name: str) -> int:
        uses = self.uses
        number = uses.get(name, 0) + 1
        if number == 1 and "#" in name:
            self.odd = True
            stem, _, digits = name.rpartition("#")
            number += digits.isdecimal() and 2 <= int(digits) <= uses.get(stem, 0)
        while self.odd and number > 1 and numbered(name, number) in uses:
            number += 1
        uses[name] = number
        return number


class Recorder:
    """Collects in lists, which is fastest, and packs them a chunk at a time.

    Others append straight to `log`, `times`, `sites` and `messages`, as `kinds` lays down.
    """

    def __init__(self, recording: bool, detail: int | None = None) -> None:
        self.recording = recording
        self.log: list[int] = []
        self.times: list[float] = []
        self.sites: list[int] = []
        self.messages: list[object] = []
        self.dispatchers: list[DispatcherInfo] = []
        self._begin(detail)

    def _begin(self, detail: int | None) -> None:
        recording = self.recording
        room = 1 << 60 if detail is None else min(detail, 1 << 60)
        self.site_room = self.message_room = room if recording else 0  # how many more are kept
        self.chunks: list[tuple[bytes, bytes, bytes, Messages]] = []  # of the four lists
        self.flushed = self.printed = self.armed = 0
        self.last_print = -1
        self.values = array("d")
        self.add_value: Callable[[Any], None] = self.values.append
        self.names, self.numbers, self.facts = [""], [1], [0]
        self.resources: list[ResourceInfo] = []
        self.records: dict[str, int] = {}  # the word for each name given to `record`
        self.routes: list[RouteInfo] = []
        self.limits: list[LimitInfo] = []
        self.notes: dict[int, str] = {}
        self.lines: list[LineEvent] = []
        self.texts: dict[str, int] = {}
        self.codes: list[tuple[int, CodeType]] = []  # with their bases, and kept so that ids hold
        self.bases: dict[int, int] = {}  # by the id of the code; 0 for the scheduler's own
        self.next_base = 1
        self.calls: dict[tuple[int, str], Source] = {}  # see `site_in_call`
        self.groups: dict[str, str] = {}  # by the name of each copy of a cell
        self.affinities: dict[int, tuple[int, ...]] = {}
        self.failures: list[tuple[int, str]] = []
        self.remarks: dict[str, str] = {}  # by the kind of finding, so that each is made once
        self.definitions: Sequence[str] = ()
        self.actor_names, self.resource_names = Numbering(), Numbering()

    def __len__(self) -> int:
        return self.flushed + len(self.log)

    def add_actor(self, name: str, number: int, facts: int) -> int:
        """Return a new actor's id. Its number among those of its name is from `actor_names`."""
        self.names.append(name)
        self.numbers.append(number)
        self.facts.append(facts)
        return len(self.names) - 1

    def add_resource(self, info: ResourceInfo) -> int:
        """Return a new resource's id. A name that repeats is numbered."""
        name = numbered(info.name, self.resource_names.next(info.name))
        self.resources.append(ResourceInfo(info.role, name, *info[2:]))
        return len(self.resources) - 1

    def base_of(self, code: CodeType | None) -> int:
        """Return the site at which some code begins, or 0 if it is the scheduler's own, or None."""
        if code is None:
            return 0
        base = self.bases.get(id(code))
        if base is None:
            base = self.bases[id(code)] = 0
            if not code.co_filename.startswith(PLUMBING):
                base = self.bases[id(code)] = self.next_base
                self.next_base += len(code.co_code)
            self.codes.append((base, code))
        return base

    def site_in_call(self, site: int, functions: list[str]) -> int:
        """Return a site for the same line, while that is in these functions of a library's."""
        key = site, call_name(tuple(functions))
        if key not in self.calls:
            place = self.place_of(site)
            assert place is not None
            self.calls[key] = Source(self.next_base, place[0], (0,), (place[1],), key[1])
            self.next_base += 1
        return self.calls[key].base

    def sources(self) -> list[Source]:
        whole = [Source(at, code.co_filename, *_lines(code)) for at, code in self.codes if at]
        return sorted([*whole, *self.calls.values()])

    def place_of(self, site: int) -> Place | None:
        return place_at(self.sources(), site)

    def placed(self, word: int, site: int = NOWHERE) -> None:
        """Record a word that has a site."""
        self.log.append(word)
        self.sites.append(site)

    def valued(self, word: int, value: Any) -> None:
        """Record a word that has a number."""
        self.log.append(word)
        if self.recording:
            self.add_value(value)

    def carry(self, word: int, message: object) -> None:
        """Record a word that has a message."""
        self.keep_message(message)
        self.log.append(word)

    def keep_message(self, message: object) -> None:
        """Record the message of the next word that has one."""
        if self.message_room:
            self.messages.append(message if type(message) in ATOMS else keep(message))

    def phrase(self, kind: int, text: str, numbers: list[float], slot: int) -> None:
        """Record a text with a slot for each number."""
        self.log.append(self.texts.setdefault(text, len(self.texts)) << kinds.BITS | kind)
        for number in numbers:
            self.valued(slot, number)

    def write(self, word: int, note: str) -> None:
        """Record a word with a note."""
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
        """Pack what has come so far. The lists keep their identity."""
        log, times, sites = self.log, self.times, self.sites
        if self.recording and log:
            del sites[self.site_room :], self.messages[self.message_room :]
            messages = Messages(self.messages)
            self.message_room -= len(messages)
            self.site_room -= len(sites)
            self.chunks.append((_pack(log, "q"), _pack(times, "d"), _pack(sites, "i"), messages))
        self.flushed += len(log)
        for each in log, times, sites, self.messages:
            each.clear()

    def mark(self) -> Mark:
        self.flush()
        return Mark(len(self.chunks), self.flushed, len(self.values))

    def snapshot(self, stop: Stop, since: Mark | None = None, **ending: Any) -> Trace:
        """Return the trace so far, which later recording leaves as it is.

        With `since`, return a piece: what came after that mark. It shares the tables of actors,
        resources, routes and limits, which go on growing, so that it costs only what is new.
        """
        self.flush()
        first = since or Mark()
        chunks = self.chunks[first.chunks :]
        words, times, sites, messages = zip(*chunks, strict=True) if chunks else [()] * 4
        noted = [*takewhile(lambda at: at >= first.words, reversed(self.notes))]
        tables: dict[str, Any] = {
            name: getattr(self, name) if since else getattr(self, name)[:]
            for name in ("names", "numbers", "facts", "resources", "routes", "limits")
        }
        return Trace(
            status=stop.status,
            cause=stop.cause,
            reason=stop.reason,
            recorded=self.recording,
            words=words,
            times=times,
            sites=sites,
            messages=messages,
            values=self.values[first.values :],
            sources=self.sources(),
            texts=[*self.texts],
            dispatchers=self.dispatchers[:],
            notes={at - first.words: self.notes[at] for at in reversed(noted)},
            lines=() if since else self.lines[:],
            affinities=dict(self.affinities),
            failures=tuple(self.failures),
            remarks=dict(self.remarks),
            definitions=self.definitions,
            groups=dict(self.groups),
            **tables,
            **ending,
        )


def _pack(numbers: list[Any], code: str) -> bytes:
    return Struct(f"{len(numbers)}{code}").pack(*numbers)


def _lines(code: CodeType) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return _read_lines(code, code.co_linetable)


@lru_cache(maxsize=1024)
def _read_lines(code: CodeType, table: bytes) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Code that differs in its lines alone can compare equal, so the table is part of the key."""
    stretches = [(start, line) for start, _, line in code.co_lines() if start and line]
    offsets, lines = zip((0, code.co_firstlineno), *stretches, strict=True)
    return offsets, lines
