"""The figures that a comparison gives for every model."""

from math import nan

import numpy as np

from ..analysis.facts.history import History
from ..analysis.facts.jobs import COMPLETED, jobs
from ..analysis.facts.levels import records
from ..analysis.facts.messages import transfers
from ..analysis.facts.requests import group_names, is_request
from ..analysis.findings.detect import findings
from ..analysis.tables.profile import FIGURES, profile_since
from ..analysis.tables.resources import resources_since
from ..analysis.tables.service import (
    by_priority,
    request_figures,
    spread,
    stages,
    takes_no_time,
    values_are_requests,
)
from ..trace import kinds
from .summary import TIMES, Summary


def measure(history: History, warmup: float, summary: Summary) -> None:
    """Fill in a summary, from what arrived after the warm-up."""
    end, time, job = history.trace.now, history.time, jobs(history)
    summary.findings = (*dict.fromkeys(finding.kind for finding in findings(history)),)
    if end < warmup and not summary.deadlocked:
        raise ValueError(f"the run ended at time {end:g}, within the warm-up of {warmup:g}")

    looping = values_are_requests(history)
    absent = dict.fromkeys(TIMES if looping else (), nan)
    summary.looping, summary.timeless = looping, takes_no_time(history)
    summary.groups = group_names(history, np.ones(len(job), bool))
    summary.requests = group_names(history, is_request(history))
    summary.agents = group_names(history, job.demand >= 0)
    summary.stages = stages(history)
    figures = request_figures(history, warmup) | absent
    bands = by_priority(history, warmup)
    summary.priorities = (*bands,)
    for priority, band in bands.items():
        figures |= {f"{name}_p{priority}": value for name, value in (band | absent).items()}

    values = transfers(history)
    summary.channels = len(np.unique(values.via))
    if len(values):
        sent, taken = time[values.sent], time[values.started]
        waits = spread((taken - sent)[values.ended_as("received") & (sent >= warmup)])
        left = int((values.ended_as("buffered", "waiting") & (sent >= warmup)).sum())
        figures |= {"channel_wait": waits[0], "channel_p99": waits[2], "channel_queued": left}

    tasklets = is_request(history) & (job.demand < 0) & (job.outcome == COMPLETED)
    tasklets &= time[job.arrived] >= warmup
    figures["waiting"] = spread(job.ready[tasklets])[0]
    figures["turnaround"] = spread((time[job.ended] - time[job.arrived])[tasklets])[0]
    figures |= {"end": end, "steps": history.trace.steps}
    summary.figures = {name: float(value) for name, value in figures.items()}

    summary.own = {name: level.mean(warmup, end) for name, level in records(history).items()}

    table = resources_since(history, warmup)
    summary.resources = {"resource": table.names, "kind": table.kinds, **table.figures}
    profile = profile_since(history, warmup)
    rows = zip(*(getattr(profile, name).tolist() for name in FIGURES), strict=True)
    summary.waits = dict(zip(zip(profile.cause, profile.place, strict=True), rows, strict=True))
    working = history.dispatcher[history.events.actor[history.events.of(kinds.WORK)]]
    if len(working) and working.min() > 0:
        summary.work_elsewhere = history.trace.dispatchers[int(working[0])].name
