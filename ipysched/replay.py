"""Tokens, which name one schedule, and the chooser that follows one.

A token is a stored format: docs/experiments.md lays it out, and a change needs a new version.
"""

from __future__ import annotations

import json
import re
from base64 import b32decode, b32encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from zlib import crc32

from .kernel.checks import TICKS, ticks_of
from .kernel.engine import Engine, here
from .kernel.policy import Policy
from .policies.names import BUILT_IN
from .trace.text import brief, clock_text
from .trace.trace import numbered

VERSION = 2
ADDED_IN_2 = ("switch", "delay", "delivery")  # kinds of choice that version 1 does not count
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


def _checksum(data: bytes) -> bytes:
    return (crc32(data) & 0xFFFF).to_bytes(2, "big")


@dataclass(frozen=True)
class Token:
    """All that it takes to run a model the same way again."""

    seed: int
    until: float | None
    policy: str  # from `policy_text`
    marks: tuple[Mark, ...]
    version: int = VERSION

    def __str__(self) -> str:
        until = 0 if self.until is None else ticks_of(self.until, "until") + 1
        numbers, last = [self.seed, until, len(self.policy), *self.policy.encode()], 0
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
                f"`.failure.token`, which starts with s{VERSION}-"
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
            seed, until, length, *rest = _unpack(data[:-2])
            marks, position = [], 0
            for start in range(length, len(rest), 4):
                gap, option, name, history = rest[start : start + 4]
                position += gap
                marks.append(Mark(position, option, name, history))
            policy = bytes(rest[:length]).decode()
        except ValueError:
            raise ValueError(
                f"the token {brief(token)} is damaged or cut short: copy the whole of it again"
            ) from None
        return cls(seed, (until - 1) / TICKS if until else None, policy, (*marks,), int(match[1]))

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

    def __call__(self, what: str, options: Sequence[Any]) -> int:
        if self.divergence is not None:  # a tasklet caught it, in `select`
            raise ReplayDiverged(self.divergence)
        if not self.ahead or (self.token.version == 1 and what in ADDED_IN_2):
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
            f"at choice {mark.position + 1:,}, but {actual}.{agreed} The model has changed since "
            "the token was made, or keeps state between runs: explore it again."
        )

    def review(self, engine: Engine) -> None:
        """Fail a run that has ended without making all the token's choices."""
        if engine.stop is None or engine.stop.status == "paused" or not self.ahead:
            return
        if self.divergence is None:
            self._diverge(engine, "the run has ended")
        if engine.failure is None:
            engine.abort(ReplayDiverged(self.divergence), "by the replay")
        elif not isinstance(engine.failure, ReplayDiverged):
            engine.failure.add_note(f"Also, {self.divergence}")
