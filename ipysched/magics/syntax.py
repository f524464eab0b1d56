"""What each magic's line may hold, and how it is parsed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from IPython.core.error import UsageError

from . import options as o
from .lines import expand, unquoted, variables_in, without_comment, words
from .options import Option, choices, switch_of

_FLAG = re.compile(r"--|-(?!inf|nan)[a-z]", re.I)


@dataclass(frozen=True)
class Line:
    """A line that has been read. With `text` and `variables` it can be read again."""

    words: list[str]
    options: dict[str, Any]
    text: str = ""
    variables: dict[str, Any] = field(default_factory=dict)
    as_read: dict[str, Any] = field(default_factory=dict)  # the options, before any was changed


@dataclass(frozen=True)
class Syntax:
    """One magic: its name with `%` or `%%`, its plain words as help shows them, its options."""

    magic: str
    words: str
    options: tuple[Option, ...] = ()

    @property
    def name(self) -> str:
        return self.magic.lstrip("%")

    def option(self, text: str) -> Option:
        """Return the option that `--schedule-all` or `schedule_all` names."""
        name = text.lower().lstrip("-").replace("-", "_")
        for option in self.options:
            if option.name == name:
                return option
        flags = [option.flag for option in self.options]
        remedy = choices("--" + name, flags) if flags and name not in ("h", "help") else ""
        raise UsageError(f"{self.magic} has no option {text}: {remedy or f'see {self.magic}?'}")

    def refuse_as_option(self, word: str) -> None:
        """Refuse `count=3`, where the option `--count 3` is meant."""
        name, equals, given = (part.strip() for part in word.partition("="))
        for option in self.options:
            if equals and option.name == name.lower():
                right = f"{option.flag} {given}" if option.read else option.flag
                raise UsageError(f"{self.magic} takes {name} as an option: write {right}")

    def value(self, option: Option, text: str) -> Any:
        try:
            return (option.read or switch_of)(unquoted(text))
        except (TypeError, ValueError) as error:
            raise UsageError(f"{self.magic} {option.flag}: {error}") from None

    def parse(self, line: str, namespace: Mapping[str, Any]) -> Line:
        """Read a line, or raise `UsageError`. Every option gets a value, if only its default."""
        text = without_comment(line)
        variables = variables_in(text, namespace)
        plain: list[str] = []
        values = {option.name: option.default for option in self.options}
        left = words(expand(text, variables))[::-1]
        while left:
            word = left.pop()
            if not _FLAG.match(word):
                plain.append(word)
                continue
            flag, equals, given = (part.strip() for part in word.partition("="))
            option = self.option(flag)
            if option.read and not equals and left and not _FLAG.match(left[-1]):
                given = left.pop()
            given = given if equals else given or option.bare
            if option.read and not unquoted(given):
                raise UsageError(
                    f"{self.magic} {option.flag} needs a value: "
                    f"write {option.flag} {option.metavar}. {option.help}"
                )
            value = self.value(option, given if option.read or equals else "true")
            earlier = values[option.name]
            values[option.name] = earlier | value if isinstance(earlier, dict) else value
        for word in plain if "=" not in self.words else ():
            self.refuse_as_option(word)
        if plain and not self.words:
            raise UsageError(
                f"{self.magic} takes only options, not {plain[0]!r}: see {self.magic}?"
            )
        return Line(plain, values, text, variables, values)


_COPIES = "N copies, NAME0 and so on. Each has its own `index`."

CHANNEL = Syntax(
    "%channel",
    "NAME...",
    (o.PREFERENCE, o.CAPACITY, o.count(o.MOST_CHANNELS, "A list of N channels."), o.SCHEDULE_ALL),
)
TASKLET = Syntax(
    "%%tasklet",
    "NAME",
    (
        o.PRIORITY,
        o.count(o.MOST_TASKLETS, _COPIES),
        o.AT,
        o.RATE,
        o.PERIOD,
        o.DAEMON,
        o.DISPATCHER,
        o.ESTIMATE,
        o.DEADLINE,
        o.TICKETS,
        o.AFFINITY,
    ),
)
SETUP = Syntax("%%setup", "[NAME]")
MAILBOX = Syntax("%mailbox", "NAME...")
AGENT = Syntax(
    "%%agent", "NAME", (o.PRIORITY, o.count(o.MOST_AGENTS, _COPIES), o.DISPATCHER, o.TICKETS)
)
DISPATCHER = Syntax("%dispatcher", "NAME", (o.POLICY, o.WORKERS, o.SWITCH_COST, o.FIFO, o.BATCH))
RUN_SCHEDULER = Syntax(
    "%run_scheduler",
    "",
    (
        o.POLICY,
        o.UNTIL,
        o.STEPS,
        o.CONTINUE,
        o.SEED,
        o.CLOCK,
        o.LIVE,
        o.REPLAY,
        o.NO_TRACE,
        o.LIMIT,
    ),
)
SCHEDULER = Syntax("%scheduler", "[reset | forget NAME...]")
COMPARE = Syntax(
    "%compare",
    "KEY=A,B...",
    (o.SEEDS, o.UNTIL, o.WARMUP, o.REQUESTS, o.FIGURES, o.EXECUTOR, o.LIMIT),
)
EXPLORE = Syntax(
    "%explore",
    "",
    (
        o.RUNS, o.SEED, o.CHECK, o.UNTIL, o.BUDGET, o.POLICY, o.PREEMPT, o.TRACE, o.SLACK,
        o.ENDLESS, o.STARVATION, o.ASSERT,
    ),
)  # fmt: skip

ALL = {
    syntax.name: syntax
    for syntax in (
        *(CHANNEL, TASKLET, SETUP, MAILBOX, AGENT, DISPATCHER),
        *(RUN_SCHEDULER, SCHEDULER, COMPARE, EXPLORE),
    )
}
