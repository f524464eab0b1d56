"""How well a run served its jobs: their latency, their waits and their throughput."""

import numpy as np

from ..facts.arrays import Array
from ..facts.delays import job_waits
from ..facts.groups import actor_groups
from ..facts.history import History, derived
from ..facts.jobs import COMPLETED, OUTCOMES, first_arrival, jobs
from ..facts.messages import demands, transfers
from ..facts.requests import FEW_JOBS, is_request
from .percentiles import percentiles

JOB_COLUMNS = (
    "latency", "latency_p99", "throughput", "mean_wait", "completed", "abandoned", "unfinished",
)  # fmt: skip


def spread(values: Array) -> list[float]:
    """Return the mean, p50 and p99."""
    if not len(values):
        return [np.nan] * 3
    three: list[float] = np.round([values.mean(), *np.percentile(values, [50, 99])], 9).tolist()
    return three


def figures_by_key(history: History, key: Array, size: int, warmup: float) -> dict[str, Array]:
    """Return the figures of the jobs of each key that arrived from a time on. -1 is no key.

    Latencies and waits are of the completed alone. Throughput counts all that ended from then on.
    """
    job, time = jobs(history), history.time
    since = max(warmup, first_arrival(history))
    recent, completed = (key >= 0) & (time[job.arrived] >= since), job.outcome == COMPLETED
    done = recent & completed
    started, gone = job.started < history.end, job.ended < history.end

    def count(mask: Array) -> Array:
        return np.bincount(key[mask], minlength=size)

    def summed(values: Array) -> list[Array]:
        means = np.bincount(key[done], values, size) / np.where(count(done), count(done), np.nan)
        return [each.round(9) for each in (means, *percentiles(key[done], values, size, 50, 99))]

    latency, _, latency_p99 = summed(time[job.ended[done]] - time[job.arrived[done]])
    passed = count((key >= 0) & completed & (time[job.ended] >= since))
    return {
        **{name: count(recent & (job.outcome == at)) for at, name in enumerate(OUTCOMES)},
        "latency": latency,
        "latency_p99": latency_p99,
        **dict(zip(("mean_wait", "p50", "p99"), summed(job_waits(history)[done]), strict=True)),
        "throughput": np.where(passed, passed, np.nan) / (float(time[-1]) - since or np.nan),
        "offered": count(recent),
        "served": count(recent & started),
        "dropped": count(recent & ~started & gone),
        "queued": count(recent & ~started & ~gone),
    }


def request_figures(history: History, warmup: float = 0.0) -> dict[str, float]:
    """Return the figures of all the requests."""
    figures = figures_by_key(history, is_request(history) - np.int8(1), 1, warmup)
    return {name: column.item() for name, column in figures.items()}


def by_priority(history: History, warmup: float = 0.0) -> dict[int, dict[str, float]]:
    """Return the figures of the requests of each priority that they came with, highest first."""
    priority = np.where(is_request(history), jobs(history).priority, np.int8(-1))
    figures = figures_by_key(history, priority, 8, warmup)
    used = np.flatnonzero(np.bincount(priority[priority >= 0]))[::-1].tolist()
    return {at: {name: column[at].item() for name, column in figures.items()} for at in used}


@derived
def by_group(history: History) -> tuple[Array, dict[str, Array]]:
    """Return the groups that have jobs, and their figures. "requests" counts those that are."""
    group, names = actor_groups(history)
    used, key = np.unique(group[jobs(history).actor], return_inverse=True)
    requests = np.bincount(key[is_request(history)], minlength=len(used))
    return names[used], figures_by_key(history, key, len(used), 0.0) | {"requests": requests}


def has_few_requests(history: History) -> bool:
    """Say whether they are so few that each can be looked at, and a slowest 1% means nothing."""
    return bool(is_request(history).sum() <= FEW_JOBS)


def takes_no_time(history: History) -> bool:
    """Say whether many requests of a real program all took no time, since they only compute."""
    job, time = jobs(history), history.time
    rows = is_request(history) & (job.outcome == COMPLETED)
    instant = time[job.ended[rows]] == time[job.arrived[rows]]
    return bool(
        len(instant) >= FEW_JOBS and instant.all() and history.is_real[job.actor[rows]].all()
    )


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
