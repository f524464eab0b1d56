"""The words that set the scene at the end of a history, so that a trace can go on from there.

They are the events that began whatever still holds, at their own times. So every queue is right
from there on, and nothing that looks further back is.
"""

from typing import Any

import numpy as np

from ...trace import kinds as k
from ...trace.recorder import Recorder
from ...trace.stops import Stop
from ...trace.text import MADE
from ...trace.trace import Trace
from .arrays import Array, Changes, where
from .history import History
from .messages import demands, transfers
from .notes import notes
from .spans import ENDED, RUNNING
from .state import timers
from .waits import asked, holds, waits

PRINTS = 100  # the latest are kept


def scene_after(history: History) -> Trace:
    """Return the scene as a trace of which only the streams are set.

    Resources' own settings, such as being closed, are left out.
    """
    events, held, sent = history.events, holds(history), transfers(history)
    end, readings = history.end, np.frombuffer(b"".join([bytes(8), *history.trace.times]))
    now = float(readings[-1])
    holders, buffered = where(held.leave == end), where((sent.queued < end) & (sent.started == end))
    spans = where(history.spans.finish == end)
    present = np.zeros(len(history.names), bool)
    present[history.spans.actor[spans[history.spans.state[spans] != ENDED]]] = True
    present[held.actor[holders]] = True
    rows = _causes(history, spans[present[history.spans.actor[spans]]], present)

    # Holds and buffered values may have begun at a wake, which says neither what nor where.
    groups: list[tuple[Any, ...]] = [
        (rows, events.kind[rows], events.actor[rows], events.arg[rows], rows),
        (at := held.enter[holders], k.ACQUIRE, held.actor[holders], held.resource[holders], at),
        (sent.queued[buffered], k.SEND, 0, sent.via[buffered], sent.sent[buffered]),
    ]
    table = np.concatenate([np.stack(np.broadcast_arrays(*group)) for group in groups], axis=1)
    row, kind, actor, arg, noted = table[:, np.argsort(table[0], kind="stable")]
    # A spawn stands for the last place where its tasklet was seen.
    site = history.site_at(history.subjects(row), np.where(kind == k.SPAWN, end, row))
    value = events.values.at(row)
    workers, ranks = (dict(zip(*events.marks[mark], strict=True)) for mark in (k.WORKER, k.RANK))
    asks = np.where((kind == k.WAIT) | (kind == k.ACQUIRE), asked(history, row), 0)

    scene = Recorder(True)
    _repeat_notes(history, where(present), scene)
    columns = row, kind, actor * present[actor], arg, noted, site, value, history.time[row]
    for at, what, who, argument, text_at, place, number, when, ask in zip(
        *map(np.ndarray.tolist, (*columns, asks)), strict=True
    ):
        scene.log += k.TIME, who << k.BITS | k.ACTOR
        scene.times.append(when)
        if at in workers:
            scene.log.append(int(workers[at]) << k.BITS | k.WORKER)
        if at in ranks:
            scene.valued(k.RANK, ranks[at])
        if ask:
            scene.valued(k.ASK, ask)
        facts = k.TABLE[what]
        if facts.placed:
            scene.sites.append(place)
        if facts.valued:
            scene.values.append(number)
        if facts.carries:
            scene.messages.append((MADE, events.notes.text(text_at) or "…"))
        elif text_at in events.notes.written:
            scene.notes[len(scene)] = events.notes.written[text_at]
        scene.log.append(argument << k.BITS | what)
    scene.log.append(k.TIME)
    scene.times.append(now)
    return scene.snapshot(Stop("paused"), now=now, steps=0, wall=False)


def _repeat_notes(history: History, actors: Array, scene: Recorder) -> None:
    """Record again what their policies last showed beside these actors."""
    note = notes(history)
    latest = Changes(note.actor, note.event).latest(actors, history.end)
    for row in latest[latest >= 0].tolist():
        text, first = int(note.text[row]), note.first[row]
        scene.log.append(text << k.BITS | k.NOTE)
        for figure in note.figures[first - 1 : first + history.trace.texts[text].count("{}")]:
            scene.valued(k.FIGURE, figure)


def _causes(history: History, spans: Array, present: Array) -> Array:
    """Return the events behind these spans, the actors that are present, and demands and timers."""
    events, posts, wait, timer = history.events, demands(history), waits(history), timers(history)
    actors, end = where(present), history.end
    # An agent's other states follow from its demands.
    own = ~history.is_agent[history.spans.actor[spans]] | (history.spans.state[spans] == RUNNING)
    causes = [
        history.spans.begin[spans[own]],
        history.spans.begin[history.spans.offsets[actors]],
        posts.queued[posts.ended_as("queued", "in progress")],
        wait.enter[wait.leave == end],
        timer.enter[timer.leave == end],
        events.of(k.PRINT)[-PRINTS:],
    ]
    for kind in k.PRIORITY, k.STATE:
        rows = events.of(kind)
        latest = Changes(history.subjects(rows), rows).latest(actors, end)
        causes.append(rows[latest[latest >= 0]])
    return np.unique(np.concatenate(causes))
