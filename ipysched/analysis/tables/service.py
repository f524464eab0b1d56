"""How well a run served its jobs: their latency, their waits and their throughput."""

from math import nan

import numpy as np

from ..facts.arrays import Array
from ..facts.history import History, derived
from ..facts.jobs import COMPLETED, OUTCOMES, first_arrival, jobs
from ..facts.messages import demands, transfers

FEW_JOBS = 12


def spread(values: Array) -> list[float]:
    """Return the mean, p50 and p99."""
    if not len(values):
        return [nan] * 3
    three: list[float] = np.round([values.mean(), *np.percentile(values, [50, 99])], 9).tolist()
    return three


def job_figures(history: History, rows: Array, warmup: float = 0.0) -> dict[str, float]:
    """Return the figures of the jobs under a mask that arrived from a time on.

    Latencies and waits are of the completed alone. Throughput counts all that ended from then on.
    """
    job, time = jobs(history), history.time
    since = max(warmup, first_arrival(history))
    recent, completed = rows & (time[job.arrived] >= since), job.outcome == COMPLETED
    done = recent & completed
    latency, _, latency_p99 = spread(time[job.ended[done]] - time[job.arrived[done]])
    passed = int((rows & completed & (time[job.ended] >= since)).sum())
    counts = np.bincount(job.outcome[recent], minlength=len(OUTCOMES)).tolist()
    started = job.started[recent] < history.end
    gone = job.ended[recent] < history.end
    return {
        **dict(zip(OUTCOMES, counts, strict=True)),
        "latency": latency,
        "latency_p99": latency_p99,
        **dict(zip(("mean_wait", "p50", "p99"), spread(job.wait[done]), strict=True)),
        "throughput": (passed or nan) / (float(time[-1]) - since or nan),
        "offered": len(started),
        "served": int(started.sum()),
        "dropped": int((~started & gone).sum()),
        "queued": int((~started & ~gone).sum()),
    }


def by_priority(history: History, warmup: float = 0.0) -> dict[int, dict[str, float]]:
    """Return `job_figures` for each priority that jobs arrived with, highest first."""
    priority = jobs(history).priority
    used = np.flatnonzero(np.bincount(priority))[::-1].tolist()
    return {each: job_figures(history, priority == each, warmup) for each in used}


def population(history: History) -> list[str]:
    """Return what the jobs are: "tasklets", "messages", both or neither."""
    is_message = jobs(history).demand >= 0
    return ["tasklets"] * bool((~is_message).any()) + ["messages"] * bool(is_message.any())


@derived
def values_are_requests(history: History) -> bool:
    """Say whether tasklets loop over channels, so that their own latency means nothing.

    They do if a channel brought tasklets that came back for more over twice as many values as
    there are other jobs. So a server does not hide the jobs that each send it a request. Nor do
    they where jobs come and go, however many values each of those takes.
    """
    values = transfers(history)
    loops = np.bincount(values.receiver, minlength=len(history.names)) > 1
    loops[0] = False
    most = np.bincount(values.via[loops[values.receiver]]).max(initial=0)
    job, time = jobs(history), history.time
    if most <= 2 * (~loops[job.actor]).sum():
        return False
    brief = time[job.ended] - time[job.arrived] < (time[-1] - first_arrival(history)) / 2
    return bool(brief.sum() <= FEW_JOBS)


def stages(history: History) -> int:
    """Return through how many agents in a row the messages went, each a new job at every stage.

    A stage with less than a tenth of the jobs, such as that of a monitor's commands, is none.
    """
    posts, job = demands(history), jobs(history)
    rows = job.demand[job.demand >= 0]
    senders = np.where(history.is_agent[posts.sender[rows]], posts.sender[rows], 0)
    onward: dict[int, list[int]] = {}
    for link in np.unique(senders.astype(np.int64) << 32 | posts.receiver[rows]).tolist():
        onward.setdefault(link >> 32, []).append(link & 0xFFFFFFFF)
    # Agents that nobody outside sends to, such as those that begin in `on_start`, are sources.
    front = {0} | (onward.keys() - set(posts.receiver[rows].tolist()))
    received = np.bincount(posts.receiver[rows])
    seen, count = set(front), 0
    while front := {agent for each in front for agent in onward.get(each, ())} - seen:
        seen |= front
        count += int(received[[*front]].sum() * 10 >= len(job))
    return max(1, count)
