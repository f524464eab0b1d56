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
    looping: bool = False  # the requests are values on channels
    groups: Sequence[str] = ()  # of all the jobs
    requests: Sequence[str] = ()  # the groups of the requests, the largest first
    agents: Sequence[str] = ()  # those of them whose requests are messages
    timeless: bool = False  # the requests only compute, which takes no time
    stages: int = 1  # agents in a row
    channels: int = 0  # in use
    policy: str = ""  # that of `main`, as it ran
    workers: int = 1  # the same
    work_elsewhere: str = ""  # if nobody worked on `main`, a dispatcher on which someone did
    figures: dict[str, float] = field(default_factory=dict)
    own: dict[str, float] = field(default_factory=dict)
    priorities: tuple[int, ...] = ()
    resources: dict[str, Any] = field(default_factory=dict)  # the columns of `run.resources`
    waits: dict[tuple[str, str], tuple[float, ...]] = field(default_factory=dict)  # by cause, place

    @property
    def deadlocked(self) -> bool:
        return "deadlock" in self.findings
