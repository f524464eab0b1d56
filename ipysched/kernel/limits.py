"""How far a run may go before it stops by itself."""

from dataclasses import dataclass, fields

from .checks import count_of

MOST_PLAIN, MOST_ASYNC = 150_000, 2_000_000  # tasklets alive at once; a stack takes 8 KB


@dataclass(frozen=True)
class Limits:
    """Bounds that keep a runaway model from taking the machine.

    Past `tasklets`, `spawn` raises `LimitExceeded`. Past `detail`, the trace keeps no more source
    lines or texts of messages. Past `patience`, the run is blocked. Past any other, it pauses
    and says which.
    """

    steps: int | None = None  # in one call of run(); ten times as many events also count
    events: int = 25_000_000  # in the trace
    tasklets: int | None = None  # alive at once; by default, as many of each kind as fit in 2 GB
    backlog: int = 2_000_000  # queued demands and pending timers
    printed: int = 10_000_000  # characters, in one call of run()
    detail: int | None = None  # source lines, and as many texts of messages
    patience: int = 10_000  # steps in which only daemons move

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                count_of(value, f"the limit on {field.name}", 0 if field.name == "detail" else 1)
