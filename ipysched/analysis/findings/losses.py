"""Findings about messages and values that were never dealt with."""

from collections.abc import Iterator

import numpy as np

from ...trace import kinds as k
from ..facts.arrays import Array, among, groups, where
from ..facts.history import History
from ..facts.lookups import location, names_of, site_text
from ..facts.messages import OUTCOMES, demands, is_own, transfers
from ..facts.spans import ASLEEP, READY, RUNNING
from .finding import MOST, Finding, found, moment
from .symptoms import LOSSES, CutOff, LostPosts, LostValues

IN_HAND = 3  # sleeps and works after its only value; past that, a daemon has a life of its own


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
            error=history.events.notes.text(int(posts.finished[first])),
            first=moment(history, event),
            sender=history.names[sender],
            place=site_text(history, int(history.events.marks[k.AT].at(event))),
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
    alive = history.is_daemon & ~history.is_main & (history.ended == history.end)
    serving = alive[values.receiver]
    if history.trace.status != "finished" or not serving.any():
        return
    rows = where(serving)
    rows = rows[np.argsort(-values.started[rows], kind="stable")]
    daemons, last, taken = np.unique(values.receiver[rows], return_index=True, return_counts=True)
    took, via = values.started[rows[last]], values.via[rows[last]]
    since = np.full(len(history.names), history.end)
    since[daemons] = took

    def done_since(*kinds: int) -> Array:
        done = events.of(*kinds)
        actor = events.actor[done]
        counts: Array = np.bincount(actor, done > since[actor], len(since))[daemons]
        return counts

    # It is done with a value once it has passed something on, or has asked for another.
    busy = among(spans.state[history.last_span[daemons]], RUNNING, READY, ASLEEP)
    busy &= done_since(k.SEND, k.WAIT_SEND, k.POST, k.WAIT_RECEIVE, k.SELECT) == 0
    busy &= (taken > 1) | (done_since(k.SLEEP, k.WORK) <= IN_HAND)
    left = np.bincount(values.via[values.ended_as("buffered")], minlength=via.max() + 1)
    for channel in np.unique(via[busy | (left[via] > 0)])[:MOST]:
        servers, cut = daemons[via == channel], daemons[busy & (via == channel)]
        claim = CutOff(
            names_of(history, servers),
            history.resource_names[channel],
            names_of(history, cut),
            int(left[channel]),
            location(history, history.last_span[[*cut, *servers][0]]),
        )
        yield found(history, "lost messages", claim, servers, history.end - 1)
