"""How far a run may go before it stops by itself."""

from dataclasses import dataclass, fields
from typing import Final

from .checks import count_of

# Tasklets alive at once. A plain one has a stack, which takes 8 KB.
MOST_PLAIN: Final = 150_000
MOST_ASYNC: Final = 2_000_000


@dataclass(frozen=True)
class Limits:
    """Bounds that keep a runaway model from taking the machine.

    Past `tasklets`, `spawn` raises `LimitExceeded`. Past `detail`, the trace keeps no more source
    lines or texts of messages. Past `patience`, the run ends. Past any other, it pauses and says
    which.
    """

    steps: int | None = None  # in one call of run(); it also pauses after ten times as many events
    events: int = 25_000_000  # in the trace
    tasklets: int | None = None  # alive at once; by default, as many of each kind as fit in 2 GB
    backlog: int = 2_000_000  # ready jobs and pending timers
    printed: int = 10_000_000  # characters, in one call of run()
    detail: int | None = None  # source lines, and as many texts of messages
    patience: int = 10_000  # steps in which only daemons move

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                least = 0 if field.name == "detail" else 1
                count = count_of(value, f"the limit on {field.name}", least)
                object.__setattr__(self, field.name, count)
