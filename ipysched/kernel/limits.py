"""How far a run may go before it stops by itself."""

from dataclasses import dataclass, fields
from typing import Final

from .checks import count_of

# Tasklets alive at once. A plain one has a stack, which takes 8 KB.
MOST_PLAIN: Final = 150_000
MOST_ASYNC: Final = 2_000_000


@dataclass(frozen=True)
class Limits:
    """Bounds that keep a runaway model from filling the memory.

    - `steps`: the run pauses after so many steps in one call of `run`. None is no limit.
    - `printed`: it pauses after so many characters are printed in one call.
    - `events`: it pauses when so many events have been recorded.
    - `backlog`: it pauses when so many ready tasklets, messages and timers are waiting.
    - `tasklets`: `spawn` raises `LimitExceeded` when so many are alive. None allows 150,000 plain
      tasklets and 2,000,000 async ones.
    - `patience`: the run ends after so many steps in which only daemons move.
    - `detail`: no more than so many source lines, or texts of messages, are recorded. None is no
      limit.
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
