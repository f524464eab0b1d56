"""What looks wrong in a run. The thresholds are set so that a healthy run raises nothing."""

from collections.abc import Iterator

import numpy as np

from ..core import kinds as k
from ..core.text import clock_text
from .arrays import Array, among, grouped, pick, where
from .deadlocks import stuck
from .finding import Finding, Findings, found
from .history import History, derived
from .inversion import inversions
from .messages import OUTCOMES, demands, is_own, transfers
from .queues import ONE_QUEUE, deadlines, rule_of, stays
from .waits import waits
from .wording import aside, counted, listing, location, moment

STARVED_SHARE = 0.25  # of the run
OVERTAKEN_WAITING, OVERTAKEN_SERVED = 10, 20
GROWN = 10  # entries
SPINS = 100  # slices at one time
MOST = 10  # of a kind
LOSSES = {
    "dropped": "dropped by a limit",
    "too deep": "given up after 31 redirects",
    "unhandled": "found no handler in the agent's state",
    "no subscriber": "had no subscriber",
    "stopped": "sent after the agent had stopped",
    "discarded": "discarded when the agent stopped",
}


@derived
def findings(history: History) -> Findings:
    searches = (stuck, _starvation, inversions, _growth, _losses, _missed_deadlines, _spinning)
    results = [finding for search in searches for finding in search(history)] if history.end else []
    results += [Finding("real sleep", text, (), 0.0, 0) for text in history.trace.remarks]
    return Findings(results)


def _groups(keys: Array, least: int = 1) -> Iterator[Array]:
    """Yield the rows of each key that has at least so many."""
    order = grouped(keys)
    bounds = where(np.diff(keys[order], prepend=-1, append=-1) != 0)
    for index in where(np.diff(bounds) >= least):
        yield order[bounds[index] : bounds[index + 1]]


def _starvation(history: History) -> Iterator[Finding]:
    """A band went unserved for much of the run, while work that came later was served."""
    stay, time, end = stays(history), history.time, history.end
    timeless = time[-1] == time[0]
    measure = np.arange(end + 1, dtype=np.int32) if timeless else time
    least = STARVED_SHARE * (measure[-1] - measure[0])
    long = where(
        (measure[stay.leave] - measure[stay.enter] >= least)
        & ((stay.leave == end) | (not timeless))
    )
    if not len(long):
        return
    dispatcher = history.dispatcher[stay.actor]
    served = among(history.events.kind_at(stay.leave), k.RUN, k.HANDLE)
    for rows in [*_groups(dispatcher[long] * 8 + stay.priority[long])][:MOST]:
        rows = long[rows]
        here = served & (dispatcher == dispatcher[rows[0]])
        banded = rule_of(history, stay.actor[rows[0]]) not in ONE_QUEUE
        own = np.sort(stay.leave[here & (stay.priority == stay.priority[rows[0]]) & banded])
        # The drought of each entry: from its band's last turn, or its own arrival, to its leaving.
        since = np.maximum(
            stay.enter[rows], pick(own, np.searchsorted(own, stay.leave[rows]) - 1, 0)
        )
        drought = measure[stay.leave[rows]] - measure[since]
        best = np.lexsort([stay.enter[rows], -drought])[0]
        row, enter, leave = rows[best], stay.enter[rows[best]], stay.leave[rows[best]]
        passing = where(here & (measure[stay.enter] > measure[enter]) & (stay.leave < leave))
        ahead = (stay.enter > enter) | ((stay.priority > stay.priority[row]) & (stay.leave > enter))
        count = int((here & ahead & (stay.leave < leave)).sum())
        if drought[best] < least or len(passing) < (
            OVERTAKEN_WAITING if leave == end else OVERTAKEN_SERVED
        ):
            continue
        actor, span = stay.actor[row], history.spans.at(stay.actor[row], enter)
        by = listing([f"p{priority}" for priority in np.unique(stay.priority[passing])[::-1]], 8)
        who = history.names[actor]
        if stay.demand[row] >= 0:
            who = f"{history.route_kind[demands(history).route[stay.demand[row]]]} for {who}"
        period = f"has been ready since {clock_text(time[enter])}"
        if leave < end:
            period = (
                f"was ready since {clock_text(time[enter])} and until {clock_text(time[leave])}"
            )
        text = (
            f"{who} (p{stay.priority[row]}) {period}, overtaken {counted(count, 'time')} "
            f"by {by}{aside(location(history, span))}."
        )
        yield found(history, "starvation", text, [actor], enter, span)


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
    kinds = np.unique(history.route_kind.astype(str), return_inverse=True)[1]
    keys = kinds[posts.route[lost]] * len(OUTCOMES) + posts.outcome[lost]
    for rows in [*_groups(keys)][:MOST]:
        first, receivers = lost[rows[0]], np.unique(posts.receiver[lost[rows]])
        event, sender = int(posts.sent[first]), int(posts.sender[first])
        whom = f"for {listing(history.names[receivers].tolist(), 3)}"
        if not receivers[0]:
            mailboxes = history.resource_names[np.unique(posts.via[lost[rows]])]
            whom = f"to {listing(mailboxes.tolist(), 3)}"
        span = history.spans.at(sender, event) if sender else -1
        text = (
            f"{len(rows):,} {history.route_kind[posts.route[first]]} {whom} "
            f"{LOSSES[OUTCOMES[posts.outcome[first]]]}; "
            f"the first was sent at {moment(history, event)}"
            f"{f' by {history.names[sender]}{aside(location(history, span))}' if sender else ''}."
        )
        yield found(history, "lost messages", text, [*receivers, sender], event, span)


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
    if not len(spinners) or not (held_up or idle or not trace.reason.endswith("as asked")):
        return
    span = history.last_span[spinners[0]]
    text = (
        f"{listing(history.names[spinners].tolist())} ran "
        f"{counted(int(counts[spinners].sum()), 'time')} while the clock stood at "
        f"{clock_text(trace.now)}{aside(location(history, span))}. "
        "Time moves only when nothing is ready: wait with sleep, a channel or an Event."
    )
    yield found(history, "spinning", text, spinners, min(since, history.end - 1), span)
