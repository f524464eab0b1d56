"""Every option of the magics: how its text is read, and its help."""

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

from ..dispatcher import FIFOS, MOST_WORKERS, fifo_of
from ..kernel.checks import BANDS, affinity_of, count_of, priority_of, rate_of, span_of, time_of
from ..kernel.limits import Limits
from ..policies.names import BY_NAME
from ..scheduler import CLOCKS
from ..sync.channel import PREFERENCES, preference_of
from .lines import items

LIMITS = tuple(field.name for field in fields(Limits))
MOST_TASKLETS = 1_000_000  # in one definition; a run has its own limit, which can be raised
MOST_CHANNELS = 200_000
MOST_AGENTS = 100_000


@dataclass(frozen=True)
class Option:
    """`read` turns text into a value, or raises `ValueError`. A switch has none."""

    name: str
    help: str
    metavar: str = ""
    read: Callable[[str], Any] | None = None
    default: Any = None
    suggestions: tuple[str, ...] = ()
    bare: str = ""  # what it means with no value, if that may be left out

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


def choices(wrong: str, known: Iterable[str]) -> str:
    """Return the end of an error: the name that was probably meant, or else all of them."""
    from difflib import get_close_matches

    names = [*known]
    folded = {name.lower(): name for name in names}
    if close := get_close_matches(wrong.lower(), folded, 1, 0.7):
        return f"did you mean {folded[close[0]]}?"
    return f"use one of {', '.join(names[:20])}" if names else "there are none to choose from"


def identifier(text: str) -> str:
    """Return a name that Python code can refer to."""
    name = unicodedata.normalize("NFKC", text)  # as Python reads names
    if keyword.iskeyword(name):
        raise ValueError(f"{text!r} is a keyword of Python: use another name")
    if not name.isidentifier():
        raise ValueError(
            f"{text!r} cannot be a name: use letters, digits and _, and do not begin with a digit"
        )
    return name


def _number(text: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        try:
            number = float(text)
        except ValueError:
            hint = f"for a variable, write ${text}" if text.isidentifier() else "write 2 or 0.5"
            raise ValueError(f"{text!r} is not a number: {hint}") from None
    return int(number) if number.is_integer() else number


def _time(text: str) -> float:
    return time_of(_number(text), "a time")


def _whole(what: str, least: int, most: int | None = None) -> Callable[[str], int]:
    def read(text: str) -> int:
        number = count_of(_number(text), what, least)
        if most is not None and number > most:
            raise ValueError(f"{number:,} is too many: use at most {most:,}")
        return number

    return read


def _clock(text: str) -> str:
    if text.lower() not in CLOCKS:
        raise ValueError(f"there is no clock {text!r}: use virtual or wall")
    return text.lower()


def _demand(text: str) -> str:
    if text.lower() not in ("pass", "proof"):
        raise ValueError(f"it cannot demand {text!r}: write --assert or --assert=proof")
    return text.lower()


def _limits(text: str) -> dict[str, int | None]:
    limits: dict[str, Any] = {}
    for item in items(text) or [""]:
        name, _, value = (part.strip() for part in item.lower().partition("="))
        if name not in LIMITS:
            raise ValueError(f"there is no limit {name!r}: {choices(name, LIMITS)}")
        if not value:
            raise ValueError(f"the limit needs a number: write {name}=5000000")
        limits[name] = None if (name, value) == ("steps", "none") else _number(value)
    Limits(**limits)
    return limits


def switch_of(text: str) -> bool:
    """Read the value that `%compare` gives a switch."""
    if not re.fullmatch("true|yes|on|1|false|no|off|0", text, re.I):
        raise ValueError(f"{text!r} is neither true nor false")
    return text.lower() in ("true", "yes", "on", "1")


def count(most: int, help: str) -> Option:
    return Option("count", help, "N", _whole("a count", 1, most))


def _preference(text: str) -> str:
    return {number: word for word, number in PREFERENCES.items()}[preference_of(text)]


PREFERENCE = Option(
    "preference",
    "Who runs first after a hand-over: receiver (-1, the default), sender (1) or none (0).",
    "WHO",
    _preference,
    "receiver",
    tuple(PREFERENCES),
)
CAPACITY = Option(
    "capacity", "Room for N values. The default is 0.", "N", _whole("a capacity", 0), 0
)
SCHEDULE_ALL = Option(
    "schedule_all", "After a hand-over, both go to the back of the band.", default=False
)
PRIORITY = Option(
    "priority",
    "0 (the default, and the lowest) to 7, or p0 to p7.",
    "P",
    priority_of,
    0,
    tuple(map(str, range(BANDS))),
)
AT = Option("at", "The time at which it arrives. The default is 0.", "TIME", _time, 0)
RATE = Option(
    "rate",
    "Start it again and again at random, R times in a unit of time. --count then says how often.",
    "R",
    lambda text: rate_of(_number(text)),
)
DAEMON = Option("daemon", "The run does not wait for it to end.", default=False)
DISPATCHER = Option("dispatcher", "The dispatcher that runs it. The default is main.", "D", str)
ESTIMATE = Option("estimate", "The work that ShortestFirst expects of it.", "T", _time)
DEADLINE = Option(
    "deadline", "The time by which it should end; with --rate, from its arrival.", "T", _time
)
TICKETS = Option(
    "tickets",
    "Its share under Lottery, Stride and Fair. The default is 100.",
    "N",
    _whole("the number of tickets", 1),
)
AFFINITY = Option(
    "affinity",
    "The only workers that it may use, from 0. Part several with commas.",
    "WORKERS",
    lambda text: affinity_of([_number(each) for each in items(text)]),
)
PERIOD = Option(
    "period",
    "Release it again after each such time. --deadline then counts from each release.",
    "T",
    lambda text: span_of(_number(text), "a period"),
)
SWITCH_COST = Option(
    "switch_cost", "The time that a worker takes to change to another job.", "T", _time, 0
)
FIFO = Option(
    "fifo",
    "Who shares a queue of messages: agent (the default), individual or cooperation.",
    "WHO",
    fifo_of,
    "agent",
    FIFOS,
)
BATCH = Option(
    "batch", "The most messages that one queue has handled in a row.", "N", _whole("a batch", 1), 1
)
POLICY = Option(
    "policy",
    f"A name ({', '.join(BY_NAME)}), a call such as Quota(1, p7=5), or a variable.",
    "POLICY",
    str,
    suggestions=(*BY_NAME, "Quota(", "Mlfq("),
)
WORKERS = Option(
    "workers",
    "The size of its pool. The default is 1.",
    "N",
    _whole("the number of workers", 1, MOST_WORKERS),
    1,
)
UNTIL = Option("until", "Stop at this absolute time.", "TIME", _time)
STEPS = Option("steps", "Pause after N more slices.", "N", _whole("the number of steps", 0))
CONTINUE = Option("continue", "Go on from the pause, and do not start again.", default=False)
SEED = Option("seed", "The seed of what is random. The default is 0.", "N", _whole("a seed", 0))
CLOCK = Option(
    "clock", "virtual (the default), or wall to really wait.", "CLOCK", _clock, None, CLOCKS
)
LIVE = Option("live", "Return at once, and play in the background.", default=False)
REPLAY = Option("replay", "Follow the schedule that %explore found.", "TOKEN", str)
NO_TRACE = Option("no_trace", "Record nothing, to save time and memory.", default=False)
LIMIT = Option(
    "limit",
    f"Change a limit of the run: {', '.join(LIMITS)}. Part several with commas.",
    "NAME=N",
    _limits,
    suggestions=tuple(f"{name}=" for name in LIMITS),
)
ASSERT = Option(
    "assert",
    "Raise AssertionError unless the search passes. With proof, it must also be exhausted.",
    "[proof]",
    _demand,
    suggestions=("proof",),
    bare="pass",
)
SEEDS = Option("seeds", "Run each variant with N seeds.", "N", _whole("the number of seeds", 1))
WARMUP = Option("warmup", "Leave what happens before this time out of the figures.", "TIME", _time)
REQUESTS = Option("requests", "The group of jobs whose figures count.", "GROUP", str)
BUDGET = Option("steps", "Give up on a run after N slices.", "N", _whole("the number of steps", 1))
FIGURES = Option(
    "figures",
    "A function that gives a number, or a dict of them, for each run.",
    "VARIABLE",
    identifier,
)
EXECUTOR = Option("executor", "A concurrent.futures executor to run on.", "VARIABLE", identifier)
RUNS = Option("runs", "Try at most N schedules.", "N", _whole("the number of runs", 1))
PREEMPT = Option("preempt", "Switch tasklets at each access, as threads are.", default=False)
SLACK = Option("slack", "Let threads and tasks lose so much time in a run.", "TIME", _time)
ENDLESS = Option("endless", "The model is meant to go round for ever.", default=False)
STARVATION = Option("starvation", "Fail a cycle even if it could be left.", default=False)
TRACE = Option(
    "trace", "Watch these tools as libraries are. Part several with commas.", "NAME", str
)
CHECK = Option("check", "A function that judges each run at its end.", "VARIABLE", identifier)
