"""How far a run may go before it stops by itself."""

from dataclasses import dataclass, fields

from .checks import count_of


@dataclass(frozen=True)
class Limits:
    """Bounds that keep a runaway model from taking the machine.

    Past `tasklets`, `spawn` raises `LimitExceeded`. Past `detail`, the trace keeps no more message
    texts or source lines. Past any other, the run pauses and says which.
    """

    steps: int | None = None  # in one call of run(); ten times as many events also count
    events: int = 25_000_000  # in the trace
    tasklets: int = 150_000  # alive at once
    backlog: int = 2_000_000  # queued demands and pending timers
    printed: int = 10_000_000  # characters, in one call of run()
    detail: int = 5_000  # steps and messages together

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.name != "steps":
                count_of(value, f"the limit on {field.name}", 0 if field.name == "detail" else 1)
