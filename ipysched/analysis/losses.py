"""Findings about messages and values that were never dealt with."""

from collections.abc import Iterator

import numpy as np

from ..trace import kinds as k
from .arrays import Changes, among, groups, pick, where
from .facts import location, names_of
from .finding import MOST, Finding, found, moment
from .history import History
from .messages import OUTCOMES, demands, is_own, transfers
from .spans import ASLEEP, READY, RUNNING
from .symptoms import LOSSES, CutOff, LostPosts, LostValues

IN_HAND = (
    10  # sleeps after taking a value; a daemon that has slept more has gone on to other things
)


def lost_posts(history: History) -> Iterator[Finding]:
    posts = demands(history)
    lost = where(posts.ended_as(*LOSSES) & ~is_own(history, posts.route))
    if history.trace.status == "failed" and history.events.kind[-1] == k.FAILED:
        lost = lost[posts.finished[lost] != history.end - 1]  # run() has raised that one
    kinds = np.unique(history.route_kind.astype(str), return_inverse=True)[1]
    for group in groups(kinds[posts.route[lost]] * len(OUTCOMES) + posts.outcome[lost])[:MOST]:
        rows, first = lost[group], lost[group[0]]
        event, sender = int(posts.sent[first]), int(posts.sender[first])
        receivers = np.unique(posts.receiver[rows]).tolist()
        claim = LostPosts(
            number=len(rows),
            message=history.route_kind[posts.route[first]],
            outcome=OUTCOMES[posts.outcome[first]],
            agents=names_of(history, receivers),
            mailboxes=tuple(history.resource_names[np.unique(posts.via[rows])]),
            error=history.events.notes.get(int(posts.finished[first])) or "",
            first=moment(history, event),
            sender=history.names[sender],
            place=location(history, history.spans.at(sender, event)),
        )
        yield found(history, "lost messages", claim, [*receivers, sender], event)


def lost_values(history: History) -> Iterator[Finding]:
    values = transfers(history)
    if len(rows := where(values.ended_as("lost"))):
        first, receivers = rows[np.argmin(values.started[rows])], np.unique(values.receiver[rows])
        event = int(values.started[first])
        claim = LostValues(
            len(rows),
            names_of(history, receivers),
            history.resource_names[values.via[first]],
            moment(history, event),
            location(history, history.spans.at(values.receiver[first], event)),
        )
        yield found(history, "lost messages", claim, receivers, event)


def cut_off(history: History) -> Iterator[Finding]:
    """The run ended while a daemon was busy with a value, or had more in its buffer."""
    events, spans, values = history.events, history.spans, transfers(history)
    serving = (history.is_daemon & (history.ended == history.end))[values.receiver]
    if history.trace.status not in ("finished", "blocked") or not serving.any():
        return
    rows = where(serving)
    rows = rows[np.argsort(-values.started[rows], kind="stable")]
    rows = rows[np.unique(values.receiver[rows], return_index=True)[1]]  # the last that each took
    daemons, took = values.receiver[rows], values.started[rows]
    # It is done with a value once it has passed something on, or has asked for another.
    done = events.of(k.SEND, k.POST, k.WAIT_RECEIVE, k.SELECT)
    moved_on = pick(done, Changes(events.actor[done], done).latest(daemons, history.end), -1) > took
    sleeps = events.of(k.SLEEP)
    since = np.full(len(history.names), history.end)
    since[daemons] = took
    slept = np.bincount(events.actor[sleeps], sleeps > since[events.actor[sleeps]], len(since))
    busy = among(spans.state[history.last_span[daemons]], RUNNING, READY, ASLEEP)
    busy &= ~moved_on & (slept[daemons] <= IN_HAND)
    left = np.bincount(
        values.via[values.ended_as("buffered")], minlength=len(history.resource_names)
    )
    reported = 0
    for row, in_hand in zip(rows.tolist(), busy.tolist(), strict=True):
        daemon, via = values.receiver[row], values.via[row]
        if reported < MOST and (in_hand or left[via]):
            claim = CutOff(
                history.names[daemon],
                history.resource_names[via],
                moment(history, values.started[row]) if in_hand else None,
                int(left[via]),
                location(history, history.last_span[daemon]),
            )
            left[via], reported = 0, reported + 1
            yield found(history, "lost messages", claim, [daemon], history.end - 1)
