"""Tokens, which name one schedule, and the chooser that follows one.

A token is a stored format: docs/tokens.md lays it out, and a change needs a new version.
"""

from __future__ import annotations

import json
import re
import sys
from base64 import b32decode, b32encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple
from zlib import crc32

from ..kernel.checks import TICKS, ticks_of
from ..kernel.engine import Engine, here
from ..kernel.lifecycle import restate_stop, set_limits
from ..kernel.policy import Policy
from ..policies.names import BUILT_IN
from ..trace.stops import Stop
from ..trace.text import brief, clock_text
from ..trace.trace import DAEMON, numbered
from .endless import Lap, Stopper
from .lines import tracer_with_lines
from .watch.every_access import EveryAccess
from .watch.scope import Scope
from .watch.tracing import DISPLACES
from .watch.watch import Watch

VERSION = 4
ADDED_IN_2 = ("switch", "late", "due")  # kinds of choice that version 1 does not count
ADDED_IN_4 = {"choose", "barge", "delay", "spin", "exit"}
DAEMON_RULE = "daemons and their timers run for just as long as anything else is pending"
LONGEST = 1_000_000  # characters


class ReplayDiverged(RuntimeError):
    """The model no longer offers the choices that a token was made from."""


class Mark(NamedTuple):
    """One choice that a token holds: a departure from the default order, or the run's last."""

    position: int  # how many choices come before it
    option: int
    name: int  # a hash of the name of that option
    history: int  # a hash of all that was on offer, up to and including this choice


def digest(before: int, what: str, options: Sequence[Any]) -> int:
    """Add one choice to the running checksum of a run's choices."""
    text = "\0".join([what, *(option.name for option in options)])
    return crc32(text.encode(errors="replace"), before)


def name_hash(name: str) -> int:
    return crc32(name.encode(errors="replace")) & 0x7F


def mark_of(position: int, option: int, options: Sequence[Any], history: int) -> Mark:
    return Mark(position, option, name_hash(options[option].name), history & 0x3FFF)


def string_hashing() -> int:
    """Return a number that tells apart the processes whose sets of strings have another order."""
    return hash("ipysched") % 0x3FFF + 1


def policy_text(policy: Policy) -> str:
    """Return what a token keeps of a policy: nothing of the default, the name of a user's own."""
    name = type(policy).__name__
    if BUILT_IN.get(name) is not type(policy):
        return json.dumps([name, None], separators=(",", ":"))
    options = {key: value for key, value in policy.options().items() if value}
    if name == "Strict" and not options:
        return ""
    return json.dumps([name, options], separators=(",", ":"))


def _pack(numbers: Sequence[int]) -> bytes:
    data = bytearray()
    for number in numbers:
        while number > 0x7F:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)


def _unpack(data: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0


def _counted(text: str) -> list[int]:
    return [len(data := text.encode(errors="replace")), *data]


def _read_text(numbers: Iterator[int]) -> str:
    (length,) = islice(numbers, 1)
    return bytes(islice(numbers, length)).decode()


def _checksum(data: bytes) -> bytes:
    return (crc32(data) & 0xFFFF).to_bytes(2, "big")


@dataclass(frozen=True)
class Token:
    """All that it takes to run a model the same way again."""

    seed: int
    until: float | None
    policy: str  # from `policy_text`
    marks: tuple[Mark, ...]
    version: int = 2  # the lowest whose rules give its schedule
    steps: int = 0  # at which an endless run stops, if it must
    patience: int = 0  # the limit on it; 0 leaves that as it is
    overtime: bool = False  # daemons went on past `until`
    check: str = ""  # the name of the one that failed
    watched: str | None = None  # if accesses were switch points, the packages that were traced
    preempt: bool = False
    model_points: int | None = None  # at which the model's own code, as a thread, could be stopped
    # From version 4.
    slack: int = 0  # in ticks
    sites: tuple[int, ...] = ()  # of the accesses at which threads are switched
    lap: Lap | None = None  # after which a livelock is stopped
    hashing: int = 0  # see `string_hashing`; 0 if no loop depends on it

    def __str__(self) -> str:
        until = 0 if self.until is None else ticks_of(self.until, "until") + 1
        numbers, last = [self.seed, until, *_counted(self.policy)], 0
        if self.version > 1:
            flags = self.overtime | (self.watched is not None) << 1 | self.preempt << 2
            numbers += self.steps, self.patience, flags, *_counted(self.check)
            numbers += () if self.watched is None else _counted(self.watched)
        if self.version > 2:
            numbers.append(0 if self.model_points is None else self.model_points + 1)
        if self.version > 3:
            lap = (0,) if self.lap is None else (1 + self.lap.can_be_left, *self.lap[:2])
            numbers += self.slack, self.hashing, *lap, len(self.sites), *self.sites
        for mark in self.marks:
            numbers += mark.position - last, *mark[1:]
            last = mark.position
        data = _pack(numbers)
        return f"s{self.version}-{b32encode(data + _checksum(data)).decode().rstrip('=').lower()}"

    @classmethod
    def parse(cls, token: object) -> Token:
        """Read a token, whatever its letter case and the spaces or quotes around it."""
        text = "".join(token.split()).strip("'\"`").lower() if isinstance(token, str) else ""
        match = re.fullmatch(r"s([0-9]{1,6})-(\w+)", text) if len(text) <= LONGEST else None
        if match is None:
            raise ValueError(
                f"{brief(token)} is not a replay token: use the text that explore gave as "
                "`.failure.token`, which starts with s2- or s4-"
            )
        if not 1 <= int(match[1]) <= VERSION:
            raise ValueError(
                f"this token is of version {match[1]}, and this ipysched reads up to {VERSION}: "
                "upgrade ipysched, or explore again"
            )
        try:
            data = b32decode(match[2].upper() + "=" * (-len(match[2]) % 8))
            if _checksum(data[:-2]) != data[-2:]:
                raise ValueError
            numbers = _unpack(data[:-2])
            seed, until = islice(numbers, 2)
            found = cls(seed, (until - 1) / TICKS if until else None, _read_text(numbers), (), 1)
            if int(match[1]) > 1:
                steps, patience, flags = islice(numbers, 3)
                found = replace(
                    found, version=2, steps=steps, patience=patience, overtime=bool(flags & 1),
                    check=_read_text(numbers), watched=_read_text(numbers) if flags & 2 else None,
                    preempt=bool(flags & 4),
                )  # fmt: skip
            if int(match[1]) > 2:
                (points,) = islice(numbers, 1)
                found = replace(found, version=3, model_points=points - 1 if points else None)
            if int(match[1]) > 3:
                slack, hashing, kind = islice(numbers, 3)
                start, stop = islice(numbers, 2) if kind else (0, 0)
                (count,) = islice(numbers, 1)
                found = replace(
                    found, version=4, slack=slack, hashing=hashing,
                    sites=(*islice(numbers, count),),
                    lap=Lap(start, stop, kind == 2) if kind else None,
                )  # fmt: skip
            marks, position = [], 0
            for gap in numbers:
                option, name, history = islice(numbers, 3)
                position += gap
                marks.append(Mark(position, option, name, history))
        except ValueError:
            raise ValueError(
                f"the token {brief(token)} is damaged or cut short: copy the whole of it again"
            ) from None
        return replace(found, marks=(*marks,))

    def policy_for(self, given: Policy) -> Policy:
        """Return the token's policy, unless one other than the default is given."""
        if not self.policy or policy_text(given):
            return given
        name, options = json.loads(self.policy)
        if options is None or name not in BUILT_IN:
            raise ValueError(
                f"this token was found under your own policy {name}, which it cannot hold: "
                "give that policy as well as the token"
            )
        policy: Policy = BUILT_IN[name](**options)
        return policy


class Replayer:
    """Makes a token's choices, and the default one everywhere else."""

    def __init__(self, token: Token) -> None:
        self.token = token
        self.ahead = [*reversed(token.marks)]
        self.position = self.history = 0
        self.agreed: int | None = None  # the last step at which the run was seen to match
        self.divergence: str | None = None

    def prepare(self, engine: Engine) -> None:
        """Give a new run the settings that the token was found under."""
        assert engine.choices is not None
        engine.choices.follow_token(self.token.version, self.token.model_points)
        if self.token.version == 1:
            engine.roster.use_first_rules()
        token = self.token
        if token.hashing not in (0, string_hashing()):
            raise ReplayDiverged(
                "this schedule loops over a set of strings, which has another order in this "
                "process: loop over sorted(…) of it, or set PYTHONHASHSEED, and explore it again."
            )
        engine.patience.allow_overtime(token.overtime)
        is_old = token.version < 4 and token.watched is not None
        scope = Scope(token.preempt, token.watched or (), libraries=not is_old)
        tracer, observer = tracer_with_lines(engine, scope), Stopper(token.lap)
        kind = EveryAccess if is_old else Watch
        watch = kind(engine, scope, tracer, observer, {*token.sites}, token.slack)
        if token.watched is None and DISPLACES and sys.gettrace():
            watch.traces = False  # a debugger matters more than the table of lines
        if self.token.patience:
            set_limits(engine, replace(engine.budget.limits, patience=self.token.patience))

    def bounds(
        self, engine: Engine, until: float | None, steps: int | None
    ) -> tuple[float | None, int | None]:
        """Return how far a call of run() goes: as far as it asks, or else as the token did."""
        if until is None and steps is None and engine.steps < self.token.steps:
            steps = self.token.steps - engine.steps
        return self.token.until if until is None else until, steps

    def __call__(self, what: str, options: Sequence[Any]) -> int:
        if self.divergence is not None:  # a tasklet caught it, in `select`
            raise ReplayDiverged(self.divergence)
        version = self.token.version
        is_new = (version < 2 and what in ADDED_IN_2) or (version < 4 and what in ADDED_IN_4)
        if not self.ahead or is_new:
            return 0
        self.history = digest(self.history, what, options)
        position, self.position = self.position, self.position + 1
        mark = self.ahead[-1]
        if position < mark.position:
            return 0
        engine = here.engine
        if mark.option >= len(options) or mark != mark_of(
            position, mark.option, options, self.history
        ):
            names = [*dict.fromkeys(option.name for option in options)]
            offered = ", ".join(names[:8] + ["…"] * (len(names) > 8))
            self._diverge(engine, f"the choice is now among {offered}")
            raise ReplayDiverged(self.divergence)
        self.ahead.pop()
        self.agreed = engine.steps
        return mark.option

    def _diverge(self, engine: Engine, actual: str) -> None:
        mark, recorder = self.ahead[-1], engine.recorder
        names = [*map(numbered, recorder.names[1:], recorder.numbers[1:])]
        names += (resource.name for resource in recorder.resources if resource.role == "channel")
        known = {name for name in names if name_hash(name) == mark.name}
        expected = f" ({known.pop()})" if len(known) == 1 else ""
        agreed = "" if self.agreed is None else f" It still matched at step {self.agreed:,}."
        self.divergence = (
            f"the replay diverges by step {engine.steps:,}, at time "
            f"{clock_text(engine.clock.now)}: the token takes option {mark.option + 1}{expected} "
            f"at choice {mark.position + 1:,}, but {actual}.{agreed} {self._cause(engine)}: "
            "explore it again."
        )

    def _cause(self, engine: Engine) -> str:
        changed = "he model has changed since the token was made, or keeps state between runs"
        if self.token.version == 1 and any(facts & DAEMON for facts in engine.recorder.facts):
            return f"The token is of version 1, and since then {DAEMON_RULE}. Or t{changed}"
        return f"T{changed}"

    def review(self, engine: Engine) -> None:
        """Fail a run that has ended without making all the token's choices."""
        if not self.ahead and self.token.check and engine.stop == Stop("finished"):
            restate_stop(engine, Stop("finished", "unchecked", (self.token.check,)))
        if engine.stop is None or engine.stop.status == "paused" or not self.ahead:
            return
        if len(engine.recorder.names) == 1:
            self.divergence = "nothing is defined: build the model, and then replay its token."
        elif self.divergence is None:
            self._diverge(engine, "the run has ended")
        if engine.failure is None:
            engine.abort(ReplayDiverged(self.divergence), "by the replay")
        elif not isinstance(engine.failure, ReplayDiverged):
            engine.failure.add_note(f"Also, {self.divergence}")
