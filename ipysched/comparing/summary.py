"""One run, boiled down to what a comparison needs of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..run import Run

TIMES = ("latency", "latency_p99", "mean_wait", "p50", "p99", "throughput")
COUNTS = ("completed", "abandoned", "unfinished", "offered", "served", "dropped", "queued")
OF_CHANNELS = ("channel_wait", "channel_p99", "channel_queued")
STANDARD = (*TIMES, *COUNTS, *OF_CHANNELS, "waiting", "turnaround", "end", "steps")


@dataclass
class Summary:
    """An executor's worker sends back all of it but the `run`."""

    status: str
    error: str | None = None
    run: Run | None = None  # if it has been kept
    cut: bool = False  # by a limit
    fingerprint: int | None = None  # None if the model could not be built
    findings: tuple[str, ...] = ()  # their kinds, each once
    population: Sequence[str] = ()  # what the requests are: "values", "tasklets" or "messages"
    stages: int = 1  # agents in a row
    channels: int = 0  # in use
    policy: str = ""  # that of `main`, as it ran
    workers: int = 1  # the same
    work_elsewhere: str = ""  # if nobody worked on `main`, a dispatcher on which someone did
    figures: dict[str, float] = field(default_factory=dict)
    own: dict[str, float] = field(default_factory=dict)
    priorities: tuple[int, ...] = ()
    resources: dict[str, Any] = field(default_factory=dict)  # the columns of `run.resources`

    @property
    def deadlocked(self) -> bool:
        return "deadlock" in self.findings
