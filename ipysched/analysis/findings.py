"""What looks wrong in a run. The thresholds are set so that a healthy run raises nothing."""

from collections.abc import Iterator

import numpy as np

from ..trace import kinds as k
from ..trace.text import clock_text
from ..trace.trace import was_asked
from .arrays import among, grouped, groups, where
from .deadlocks import stuck
from .finding import MOST, Finding, Findings, found
from .history import History, derived
from .inversion import inversions
from .messages import OUTCOMES, demands, is_own, transfers
from .queues import ONE_QUEUE, deadlines, stays
from .starvation import starvation
from .waits import waits
from .wording import aside, counted, listing, location, moment

GROWN = 10  # entries
SPINS = 100  # slices at one time
LOSSES = {
    "dropped": "dropped by a limit",
    "too deep": "given up after 31 redirects",
    "unhandled": "found no handler in the agent's state",
    "no subscriber": "had no subscriber",
    "failed": "failed in the handler",
    "stopped": "sent after the agent had stopped",
    "discarded": "discarded when the agent stopped",
}


@derived
def findings(history: History) -> Findings:
    searches = (
        stuck,
        starvation,
        inversions,
        _growth,
        _losses,
        _abandoned,
        _missed_deadlines,
        _spinning,
    )
    results = [finding for search in searches for finding in search(history)] if history.end else []
    results += [
        Finding("real sleep", text, (), 0.0, history.trace.first_step)
        for text in history.trace.remarks
    ]
    return Findings(results)


def _growth(history: History) -> Iterator[Finding]:
    """A queue was deeper at each quarter of the run, by more than chance makes a stable one."""
    if history.trace.status == "finished" or history.time[-1] == history.time[0]:
        return
    stay, wait, sent = stays(history), waits(history), transfers(history)
    dispatchers = history.trace.dispatchers
    banded = np.array([each.rule not in ONE_QUEUE for each in dispatchers])
    dispatcher = history.dispatcher[stay.actor]
    # Idle receivers are spare capacity, and an event's waiters are no queue.
    queueing = np.array([each.role != "event" for each in history.trace.resources] + [False])
    waiting = where((wait.side != k.WAIT_RECEIVE) & queueing[wait.resource])
    buffered = where(sent.queued < history.end)
    queues = [
        (dispatcher * 8 + stay.priority * banded[dispatcher], stay.enter, stay.leave, stay.actor),
        (wait.resource[waiting], wait.enter[waiting], wait.leave[waiting], wait.actor[waiting]),
        (sent.via[buffered], sent.queued[buffered], sent.started[buffered], sent.sender[buffered]),
    ]
    moments = np.linspace(history.time[0], history.time[-1], 5)
    marks = np.searchsorted(history.time[:-1], moments, "right")
    for sort, (keys, enter, leave, actor) in enumerate(queues):
        depths = np.bincount(keys[leave == history.end])
        for key in where(depths >= GROWN)[:MOST].tolist():
            rows = where(keys == key)
            depth = [int(((enter[rows] < mark) & (leave[rows] >= mark)).sum()) for mark in marks]
            grown = depth[-1] - depth[0]
            if min(np.diff(depth)) <= 0 or grown < max(
                GROWN, min(1.5 * len(rows) ** 0.5, len(rows) / 4)
            ):
                continue
            if sort:
                name = f"the {('queue for', 'buffer of')[sort - 1]} {history.resource_names[key]}"
            else:
                band = f"p{key % 8}" if banded[key // 8] else "the queue"
                name = f"{band} of {dispatchers[key // 8].name}"
            left = rows[leave[rows] == history.end]
            actors = np.unique(actor[left])
            text = (
                f"{name} held {depth[2]:,} at {clock_text(moments[2])} and {depth[-1]:,} at "
                f"{clock_text(moments[-1])} ({listing(history.names[actors].tolist(), 3)}): "
                "work comes faster than it is served."
            )
            yield found(history, "growing queue", text, actors, history.end - 1)


def _losses(history: History) -> Iterator[Finding]:
    posts = demands(history)
    lost = where(posts.ended_as(*LOSSES) & ~is_own(history, posts.route))
    if history.trace.status == "failed" and history.events.kind[-1] == k.FAILED:
        lost = lost[posts.finished[lost] != history.end - 1]  # run() has raised that one
    kinds = np.unique(history.route_kind.astype(str), return_inverse=True)[1]
    keys = kinds[posts.route[lost]] * len(OUTCOMES) + posts.outcome[lost]
    for rows in groups(keys)[:MOST]:
        first, receivers = lost[rows[0]], np.unique(posts.receiver[lost[rows]])
        event, sender = int(posts.sent[first]), int(posts.sender[first])
        whom = f"for {listing(history.names[receivers].tolist(), 3)}"
        if not receivers[0]:
            mailboxes = history.resource_names[np.unique(posts.via[lost[rows]])]
            whom = f"to {listing(mailboxes.tolist(), 3)}"
        span = history.spans.at(sender, event) if sender else -1
        text = (
            f"{len(rows):,} {history.route_kind[posts.route[first]]} {whom} "
            f"{LOSSES[OUTCOMES[posts.outcome[first]]]}"
            f"{aside(history.events.notes.get(int(posts.finished[first]), ''))}; "
            f"the first was sent at {moment(history, event)}"
            f"{f' by {history.names[sender]}{aside(location(history, span))}' if sender else ''}."
        )
        yield found(history, "lost messages", text, [*receivers, sender], event, span)
    values = transfers(history)
    if len(rows := where(values.ended_as("lost"))):
        event, receivers = int(values.started[rows[0]]), np.unique(values.receiver[rows])
        span = history.spans.at(values.receiver[rows[0]], event)
        text = (
            f"{listing(history.names[receivers].tolist(), 3)} took {counted(len(rows), 'value')} "
            f"and ended by a kill before receive() returned; the first was on "
            f"{history.resource_names[values.via[rows[0]]]} at {moment(history, event)}"
            f"{aside(location(history, span))}."
        )
        yield found(history, "lost messages", text, receivers, event, span)


def _abandoned(history: History) -> Iterator[Finding]:
    """The run ended with values still in a buffer that a daemon was working through."""
    values = transfers(history)
    if history.trace.status not in ("finished", "blocked"):
        return
    left = np.bincount(
        values.via[values.ended_as("buffered")], minlength=len(history.resource_names)
    )
    serving = (history.is_daemon & (history.ended == history.end))[values.receiver]
    rows = where(serving & (left[values.via] > 0))
    for row in rows[np.unique(values.via[rows], return_index=True)[1]][:MOST]:
        daemon, via = values.receiver[row], values.via[row]
        text = (
            f"{counted(int(left[via]), 'value')} stayed in {history.resource_names[via]}, "
            f"because the run does not wait for the daemon {history.names[daemon]}. "
            "Do not make it a daemon, and close the channel after the last send."
        )
        yield found(
            history, "lost messages", text, [daemon], history.end - 1, history.last_span[daemon]
        )


def _missed_deadlines(history: History) -> Iterator[Finding]:
    """A deadline holds until its tasklet ends or sets another."""
    events, actors, due = (column[grouped(deadlines(history)[1])] for column in deadlines(history))
    last = np.diff(actors, append=-1) != 0
    closed = np.where(last, history.ended[actors], np.roll(events, -1))
    # `until` includes its time, so whatever is due then and unfinished is late.
    spent = (closed == history.end) & history.trace.reason.startswith("at time")
    missed = where((history.time[closed] > due) | (spent & (history.time[closed] == due)))
    missed = missed[np.argsort(due[missed], kind="stable")]
    for place, row in enumerate(missed[:MOST]):
        actor = actors[row]
        event = int(np.searchsorted(history.time[:-1], due[row], "right")) - 1
        span = history.spans.at(actor, max(event, events[row]))
        end = "had not finished by" if closed[row] == history.end else "finished at"
        text = (
            f"{history.names[actor]} was due at {clock_text(due[row])} and {end} "
            f"{clock_text(history.time[closed[row]])}{aside(location(history, span))}."
        )
        others = actors[missed[MOST:]] if place == MOST - 1 else actors[:0]
        text += f" {len(others):,} more were missed later." * bool(len(others))
        yield found(history, "missed deadline", text, [actor, *others], max(event, 0), span)


def _spinning(history: History) -> Iterator[Finding]:
    """The run paused after many turns at one time, with timers held up or nothing else done."""
    trace, turns, events = history.trace, history.slices, history.events
    if trace.status != "paused" or trace.wall:
        return
    since = int(np.searchsorted(history.time, trace.now))
    counts = np.bincount(turns.actor[np.searchsorted(turns.begin, since) :], minlength=1)
    spinners = where(counts >= SPINS)
    spinners = spinners[history.ended[spinners] == history.end]
    held_up = bool(trace.dues) or len(events.of(k.ARM)) > len(events.of(k.FIRE, k.CANCEL))
    idle = among(events.kind[-SPINS:], k.RUN, k.YIELD).all()
    talking = among(events.kind[-SPINS:], k.SEND, k.RECEIVE, k.POST).any()
    asked = was_asked(trace.reason)
    if not len(spinners) or (asked and (talking or not (held_up or idle))):
        return
    span = history.last_span[spinners[0]]
    text = (
        f"{listing(history.names[spinners].tolist())} ran "
        f"{counted(int(counts[spinners].sum()), 'time')} while the clock stood at "
        f"{clock_text(trace.now)}{aside(location(history, span))}. "
        "Time moves only when nothing is ready: wait with sleep, a channel or an Event."
    )
    yield found(history, "spinning", text, spinners, min(since, history.end - 1), span)
