"""All that the dashboard shows of a run, as columns. js/types.d.ts describes the result.

Rows are intervals of events, already in the order of their queue, so the browser only looks up
which of them hold at a step.
"""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ...analysis.facts.arrays import among, grouped, pick, where
from ...analysis.facts.dues import dues
from ...analysis.facts.history import History
from ...analysis.facts.jobs import contended
from ...analysis.facts.levels import outline, records
from ...analysis.facts.messages import OUTCOMES, demands, left_queue, messages, transfers
from ...analysis.facts.notes import notes
from ...analysis.facts.queues import in_queue_order, stays
from ...analysis.facts.spans import ASLEEP, BLOCKED, NOT_ARRIVED, PARKED, READY, RUNNING, STATES
from ...analysis.facts.state import PREFERENCE_NAMES, SWITCHES, timers, wake_times
from ...analysis.facts.waits import asked, holds, waits
from ...analysis.findings.detect import findings
from ...analysis.tables.sheets import Sheet, actor_sheet, band_sheet, leading, record_sheet
from ...analysis.why import steps
from ...analysis.why.explain import explain
from ...trace import kinds as k
from ...trace.trace import OWN_KINDS, Trace, joined
from ..lanes import lanes_of
from ..marks import deadline_marks, is_timed
from ..source import Part
from ..summary import headline
from .code import code_of

Table = dict[str, Any]

OVER_LIMIT = ("dropped", "redirected", "transformed", "too deep", "aborted")
UNDELIVERED = ("no subscriber", "unhandled", "stopped", "discarded")
BUSIEST = 8  # resources in the statistics
MOST_CURVES, CURVE = 50, 200  # recorded levels that are drawn, and the width of each
LONGEST_NAME = 300  # characters


def record_of(history: History, explained: int = 0) -> Table:
    """Return the record, with `why` worked out ahead for so many of the longest waits."""
    trace = history.trace
    return {
        **_happenings(history),
        **_figures(history),
        "findings": [
            {name: getattr(finding, name) for name in ("kind", "text", "cycle")}
            | {"step": finding.step - trace.first_step}
            for finding in findings(history)
        ],
        "why": {str(span): explain(history, span) for span in _longest_waits(history, explained)},
    }


def record_of_part(part: Part) -> Table:
    """Return the record of a run's recent part, which can have no findings and no figures."""
    lost = {OUTCOMES.index(name) for name in (*OVER_LIMIT, *UNDELIVERED)}
    return _happenings(part.history) | {
        "headline": headline(replace(part.trace, first_step=0)),
        "findings": [],
        "why": {},
        "part": {
            "begin": part.recent.begin,
            "losses": [
                [*key, count] for key, count in part.recent.settled.items() if key[1] in lost
            ],
        },
    }


def _happenings(history: History) -> Table:
    trace, spans = history.trace, history.spans
    moved = np.diff(history.time, prepend=np.nan) != 0
    resting = where((spans.state == ASLEEP) | (spans.state == NOT_ARRIVED))
    return {
        "status": trace.status,
        "headline": headline(trace),
        "definitions": [line[:LONGEST_NAME] for line in trace.definitions],
        "firstStep": trace.first_step,
        "opensAtEnd": opens_at_end(trace),
        "isTimed": is_timed(history),
        "end": history.end,
        "states": STATES,
        "times": history.time[moved],
        "moment": np.cumsum(moved, dtype=np.int32) - 1,
        "names": [name[:LONGEST_NAME] for name in history.names],
        "actors": {
            "order": history.actors,
            "dispatcher": history.dispatcher,
            "priority": history.first_priority,
            "isAgent": history.is_agent,
            "isReal": history.is_real,
        },
        "dispatchers": [each._asdict() for each in trace.dispatchers],
        "spans": {"state": spans.state, "begin": spans.begin, "offsets": spans.offsets},
        "dues": {"span": resting, "time": wake_times(history, resting)},
        "arrows": _arrows(history),
        **_lanes(history),
        **code_of(history),
        **_steps(history),
        **_bands(history),
        **_resources(history),
        **_mailboxes(history),
    }


def outline_of(trace: Trace, note: str) -> Table:
    """Return a record with nothing but the headline, for a run whose trace cannot be shown."""
    bare = replace(joined([], trace), recorded=True, resources=(), routes=(), limits=())
    return record_of(History(bare)) | {
        "note": note,
        "firstStep": trace.steps,
        "times": np.array([trace.now]),
    }


def opens_at_end(trace: Trace) -> bool:
    """The end is shown first, unless the run finished and so left every queue empty."""
    return trace.status != "finished"


def _longest_waits(history: History, most: int) -> list[int]:
    if not most:
        return []
    spans = history.spans
    rows = where(np.isin(spans.state, (READY, BLOCKED, PARKED)))
    begin, finish = spans.begin[rows], spans.finish[rows]
    order = np.lexsort([begin - finish, history.time[begin] - history.time[finish]])
    longest: list[int] = rows[order[:most]].tolist()
    return longest


def _arrows(history: History) -> Table:
    """Return the messages that went from one lane to another, from sending to first use."""
    sent, spans, end = messages(history), history.spans, history.end
    drawn = (sent.sender > 0) & (sent.receiver > 0) & (sent.started < end)
    rows = where(drawn & ~sent.ended_as("dropped", "discarded"))
    if len(timers(history).due):  # what a timer sends does not leave from a slice
        span = spans.at_each(sent.sender[rows], sent.sent[rows])
        rows = rows[(sent.route[rows] < 0) | (spans.state[span] == RUNNING)]
    used = np.where((sent.route < 0) & (sent.finished < end), sent.finished, sent.started)
    return {
        "sender": sent.sender[rows],
        "receiver": sent.receiver[rows],
        "begin": sent.queued[rows],
        "finish": used[rows],
    }


def _notes(history: History, kind: int) -> Table:
    rows = history.events.of(kind)
    texts = [history.events.notes.text(row) for row in rows.tolist()]
    return {"event": rows, "actor": history.subjects(rows), "text": texts}


def _steps(history: History) -> Table:
    turns, reason = history.slices, steps.reasons(history)
    return {
        "slices": {
            "span": turns.span,
            "route": turns.route,
            "priority": turns.priority,
            "worker": turns.worker,
            "template": reason.template,
            "other": reason.other,
            "via": reason.via,
        },
        "templates": reason.templates,
        "numbers": reason.numbers,
        "outside": steps.OUTSIDE,
        "prints": _notes(history, k.PRINT),
    }


def _lanes(history: History) -> Table:
    lanes = lanes_of(history)
    names = [name[:LONGEST_NAME] + lanes.count(lane) for lane, name in enumerate(lanes.names)]
    marks = deadline_marks(history)
    return {
        "groups": {"of": lanes.of, "names": names, "size": lanes.size},
        "marks": {kind: {"actor": actor, "time": time} for kind, (actor, time) in marks.items()},
        "deadlines": vars(dues(history).only(np.isfinite(dues(history).due))),
    }


def _depths(history: History) -> list[Table]:
    """Return the length of each queue for workers: a band's, or a thread pool's."""
    stay, wait = stays(history), waits(history)
    own = ~(history.on_dispatcher("thread") | history.on_dispatcher("calls"))[stay.actor]
    queues: list[tuple[str, int, Any, Any]] = [
        (f"p{priority}", priority, stay, own & (stay.priority == priority))
        for priority in np.unique(stay.priority[own])[::-1].tolist()
    ]
    pools = [n for n, each in enumerate(history.trace.resources) if each.role == "pool"]
    pools = np.intersect1d(pools, wait.resource)[:BUSIEST].astype(int).tolist()
    queues += [(history.resource_names[n], 1, wait, wait.resource == n) for n in pools]
    depths = []
    for name, colour, table, rows in queues:
        enter, leave = table.enter[rows], table.leave[rows]
        change = np.bincount(enter, minlength=history.end + 1)
        change -= np.bincount(leave, minlength=history.end + 1)
        events = where(change[:-1] != 0)
        lasts = bool(((history.time[leave] > history.time[enter]) | (leave == history.end)).any())
        depths.append(
            {"name": name[:LONGEST_NAME], "colour": colour, "lasts": lasts}
            | {"event": events, "depth": np.cumsum(change[events])}
        )
    return depths


def _changes(history: History, kind: int) -> Table:
    rows = history.events.of(kind)
    return {"event": rows, "of": history.events.arg[rows], "value": history.events.values.at(rows)}


def _bands(history: History) -> Table:
    stay = stays(history)
    order = in_queue_order(history, np.arange(len(stay)))
    changes = history.events.of(k.PRIORITY)
    return {
        "stays": {
            "actor": stay.actor[order],
            "route": pick(demands(history).route, stay.demand[order], -1),
            "priority": stay.priority[order],
            "enter": stay.enter[order],
            "leave": stay.leave[order],
        },
        "priorities": {
            "event": changes,
            "actor": history.subjects(changes),
            "priority": history.events.arg[changes] & 7,
            "inherited": history.events.arg[changes] >> 3 & 1,
        },
        "depths": _depths(history),
        "workers": _changes(history, k.WORKERS),
        "notes": vars(notes(history)) | {"texts": history.trace.texts},
    }


def _resources(history: History) -> Table:
    events, wait, held, sent = history.events, waits(history), holds(history), transfers(history)
    # A value that goes straight to its receiver is in no buffer at any step.
    lasting = (sent.started > sent.queued + 1) | (sent.started == history.end)
    buffered = where(lasting & (sent.queued < history.end))
    buffered = buffered[grouped(sent.queued[buffered])]
    text, texts = events.notes.of_messages(sent.sent[buffered])
    switches = events.of(*SWITCHES)
    filled = events.of(k.LEVEL)
    filled = filled[contended(history)[events.arg[filled]]]
    prefers = events.of(k.PREFER)
    return {
        "resources": [
            {
                "role": role,
                "name": name[:LONGEST_NAME],
                "size": size if size < np.inf else 0,
                "buffers": size > 0,
                "setting": setting,
                "ceiling": ceiling,
                "preference": PREFERENCE_NAMES[setting] if role == "channel" else "",
                "inherits": role == "lock" and bool(setting),
                "byPriority": by_priority,
            }
            for role, name, size, setting, _, by_priority, ceiling, *_ in history.trace.resources
        ],
        "waits": {
            "actor": wait.actor,
            "resource": wait.resource,
            "sends": wait.side == k.WAIT_SEND,
            "ask": asked(history, wait.enter),
            "enter": wait.enter,
            "leave": wait.leave,
        },
        "holds": vars(held) | {"ask": asked(history, held.enter)},
        "levels": {
            "event": filled,
            "resource": events.arg[filled],
            "value": events.values.at(filled),
        },
        "buffered": {
            "resource": sent.via[buffered],
            "enter": sent.queued[buffered],
            "leave": sent.started[buffered],
            "text": text,
        },
        "texts": texts,
        "capacities": _changes(history, k.CAPACITY),
        "switches": {
            "event": switches,
            "resource": events.arg[switches],
            "on": ~among(events.kind[switches], k.OPEN, k.CLEAR),
        },
        "preferences": {
            "event": prefers,
            "resource": events.arg[prefers],
            "text": [PREFERENCE_NAMES[int(value)] for value in events.values.at(prefers)],
        },
    }


def _mailboxes(history: History) -> Table:
    posts, trace = demands(history), history.trace
    lost = where(posts.ended_as(*OVER_LIMIT, *UNDELIVERED))
    when = left_queue(history, lost)
    return {
        "routes": [route._asdict() | {"own": route.kind in OWN_KINDS} for route in trace.routes],
        "limits": [limit._asdict() for limit in trace.limits],
        "outcomes": [{"name": name, "overLimit": name in OVER_LIMIT} for name in OUTCOMES],
        "losses": {"event": when, "route": posts.route[lost], "outcome": posts.outcome[lost]},
        "timers": vars(timers(history)),
        "modes": _notes(history, k.STATE),
    }


def _figures(history: History) -> Table:
    def table(sheet: Sheet) -> Table:
        columns = [{"name": name, "values": values} for name, values in sheet.columns.items()]
        names = [name[:LONGEST_NAME] for name in sheet.names]
        links = {"actors": [*sheet.actors], "places": [*sheet.places]}
        return {"title": sheet.title, "names": names, "columns": columns} | links

    return {
        "leading": [*map(table, leading(history, BUSIEST))],
        "recordStats": table(record_sheet(history)),
        "curves": [
            outline(*level, level.times[0], history.time[-1], CURVE)
            for level in islice(records(history).values(), MOST_CURVES)
        ],
        "stats": table(actor_sheet(history)._replace(names=()))["columns"],
        "bandStats": table(band_sheet(history)),
    }
