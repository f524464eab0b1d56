"""The pandas tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...trace import kinds as k
from ..facts.arrays import Array, among, pick
from ..facts.delays import job_waits
from ..facts.groups import actor_groups, parents
from ..facts.history import History
from ..facts.jobs import OUTCOMES as JOB_OUTCOMES
from ..facts.jobs import jobs as all_jobs
from ..facts.messages import OUTCOMES, demands
from ..facts.messages import messages as all_messages
from ..facts.requests import is_request
from ..facts.spans import STATES
from .bands import BandFigures, band_figures
from .profile import FIGURES, profile
from .resources import resources as all_resources
from .service import JOB_COLUMNS, by_group
from .stats import actor_figures

CATEGORICAL_FROM = 100_000  # rows: a categorical column is much smaller, and less handy


def _labels(names: Sequence[str] | Array, codes: Array) -> Any:
    """Return the names at these positions, with none at -1. Only names in use are categories."""
    used = np.zeros(len(names) + 1, bool)
    used[codes] = True
    renumbered, categories = pd.factorize(np.asarray(names, object)[used[:-1]])
    table = np.full(len(names) + 1, -1, np.int32)
    table[:-1][used[:-1]] = renumbered
    labels = pd.Categorical.from_codes(table[codes], pd.Index(categories))
    return labels if len(codes) >= CATEGORICAL_FROM else np.asarray(labels, object)


def _actors(history: History, actors: Array) -> Any:
    return _labels(history.names[1:], actors - 1)


def events(history: History) -> pd.DataFrame:
    """`name` is who acted, or who it was done to. `target` is what was used, or who did it."""
    kind, arg, trace = history.events.kind, history.events.arg, history.trace
    rows = np.arange(history.end, dtype=np.int32)
    subject = history.subjects(rows)
    routed = among(kind, *k.having(argument="route"))
    sends = among(kind, *k.having(argument="route", carries=True))
    subject[sends] = history.events.actor[sends]

    actors = len(history.names) - 1
    target = np.where(subject != history.events.actor, history.events.actor - 1, -1)
    joins = among(kind, k.JOIN, k.POLL_JOIN)
    target[joins] = arg[joins] - 1
    uses = among(kind, *k.having(argument="resource"))
    target[uses] = actors + arg[uses]
    target[routed] = actors + history.route_mailbox[arg[routed]]

    texts = [*history.route_kind, *(f"p{n & 7}{' (inherited)' * (n > 7)}" for n in range(16))]
    detail = np.where(routed, arg, np.int32(-1))
    detail[kind == k.PRIORITY] = len(trace.routes) + (arg[kind == k.PRIORITY] & 15)
    numbers, which = np.unique(history.events.values.value, return_inverse=True)
    detail[history.events.values.event] = len(texts) + which
    texts += map(repr, numbers.tolist())
    notes = history.events.notes
    detail[[*notes.written]] = len(texts) + np.arange(len(notes.written))
    texts += notes.written.values()
    codes, messages = notes.of_messages(notes.rows)
    detail[notes.rows] = len(texts) + codes
    texts += messages
    begun = np.cumsum(among(kind, *k.having(state="running")), dtype=np.int32)
    columns = {
        "step": (begun - 1).clip(0) + trace.first_step,
        "time": history.time[:-1],
        "kind": _labels([each.name for each in k.TABLE], kind),
        "name": _actors(history, subject),
        "target": _labels([*history.names[1:], *history.resource_names], target),
        "detail": _labels(texts, detail),
    }
    return pd.DataFrame(columns, copy=False)


def slices(history: History) -> pd.DataFrame:
    """A slice that is still going on ends at the present time, with the reason "running"."""
    turns = history.slices
    reasons = [each.ends or "running" for each in k.TABLE]
    dispatchers = [dispatcher.name for dispatcher in history.trace.dispatchers]
    columns = {
        "step": np.arange(len(turns)) + history.trace.first_step,
        "name": _actors(history, turns.actor),
        "priority": turns.priority.astype(int),
        "dispatcher": _labels(dispatchers, history.dispatcher[turns.actor]),
        "worker": turns.worker,
        "start": history.time[turns.begin],
        "end": history.time[turns.finish],
        "reason": _labels(reasons, history.events.kind_at(turns.finish)),
        "kind": _labels(history.route_kind, turns.route),
    }
    return pd.DataFrame(columns, copy=False)


def messages(history: History) -> pd.DataFrame:
    """`priority` is the receiver's, or the sender's where there is none."""
    sent = all_messages(history)
    text, texts = history.events.notes.of_messages(sent.sent)
    unserved = sent.ended_as("dropped", "discarded")
    columns = {
        "via": _labels(history.resource_names, sent.via),
        "kind": _labels(["value", *history.route_kind], sent.route + 1),
        "sender": _actors(history, sent.sender),
        "receiver": _actors(history, sent.receiver),
        "priority": history.priority_at(
            np.where(sent.receiver, sent.receiver, sent.sender), sent.sent
        ).astype(int),
        "sent": history.time[sent.sent],
        "started": history.time_at(np.where(unserved, history.end, sent.started)),
        "finished": history.time_at(sent.finished),
        "outcome": _labels(OUTCOMES, sent.outcome),
        "text": _labels(texts, text),
    }
    return pd.DataFrame(columns, copy=False)


def jobs(history: History) -> pd.DataFrame:
    """`wait` and `busy` are so far, for a job that is unfinished."""
    job = all_jobs(history)
    is_message = job.demand >= 0
    arrival, end = history.time[job.arrived], history.time_at(job.ended)
    kind = np.where(history.on_dispatcher("calls")[job.actor], np.int8(2), is_message)
    group, group_names = actor_groups(history)
    senders = pick(demands(history).sender, job.demand, 0)
    columns = {
        "kind": _labels(["tasklet", "message", "call"], kind),
        # A tasklet's name is in one row alone, so categories would only add to it.
        "name": _actors(history, job.actor) if is_message.any() else history.names[job.actor],
        "priority": job.priority.astype(int),
        "arrival": arrival,
        "start": history.time_at(job.started),
        "end": end,
        "outcome": _labels(JOB_OUTCOMES, job.outcome),
        "latency": (end - arrival).round(9),
        "wait": job_waits(history).copy(),
        "busy": job.busy.copy(),
        "group": _labels(group_names, group[job.actor]),
        "parent": _actors(history, np.where(is_message, senders, parents(history)[job.actor])),
        "request": is_request(history).copy(),
    }
    return pd.DataFrame(columns, copy=False)


def groups(history: History) -> pd.DataFrame:
    names, figures = by_group(history)
    columns = {name: figures[name] for name in (*JOB_COLUMNS, "requests")}
    return pd.DataFrame(columns, pd.Index(names, name="group"))


def waits(history: History) -> pd.DataFrame:
    table = profile(history)
    return pd.DataFrame({name: getattr(table, name) for name in ("place", "cause", *FIGURES)})


def resources(history: History) -> pd.DataFrame:
    table = all_resources(history)
    return pd.DataFrame({"kind": table.kinds, **table.figures}, pd.Index(table.names, name="name"))


def records(history: History) -> pd.DataFrame:
    rows, arg = history.events.of(k.LEVEL), history.events.arg
    rows = rows[history.is_record[arg[rows]]]
    names = _labels(history.resource_names, arg[rows])
    return pd.DataFrame(
        {"time": history.time[rows], "name": names, "value": history.events.values.at(rows)}
    )


def stats(history: History) -> pd.DataFrame:
    columns = dict(actor_figures(history))
    dispatchers = [dispatcher.name for dispatcher in history.trace.dispatchers]
    columns["dispatcher"] = _labels(dispatchers, columns["dispatcher"])
    columns["state"] = _labels(STATES, columns["state"])
    return pd.DataFrame(columns, pd.Index(history.names[history.actors], name="name"), copy=False)


def bands(history: History) -> pd.DataFrame:
    figures = band_figures(history)
    index = pd.Index([*figures], name="priority", dtype=int)
    return pd.DataFrame([*figures.values()], index, [*BandFigures._fields])
