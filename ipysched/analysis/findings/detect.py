"""What looks wrong in a run. The thresholds are set so that a healthy run raises nothing."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...trace import kinds as k
from ...trace.stops import ASKED
from ..facts.arrays import among, where
from ..facts.dues import dues
from ..facts.history import History, derived
from ..facts.lookups import last_event, location, names_of
from ..facts.queues import stays
from .deadlocks import leaks, standstills
from .finding import MOST, Finding, Findings, found
from .inversion import inversions
from .loops import blocked_loops, unseen_errors
from .losses import cut_off, lost_posts, lost_values
from .overload import growth, late_arrivals, late_sources
from .starvation import starved_of_a_lock, starved_of_a_worker
from .symptoms import Failure, Missed, Remark, Rounded, Spinning, Unranked

SPINS = 100  # slices or polls at one time
_CLOSED = {k.END: "ended", k.FAILED: "failed", k.DEADLINE: "renewed", 0: "open"}


@derived
def findings(history: History) -> Findings:
    searches = (
        _failures, standstills, leaks, starved_of_a_worker, starved_of_a_lock, inversions, growth,
        late_sources, late_arrivals, lost_posts, lost_values, cut_off, _missed_deadlines, _spinning,
        _unranked, blocked_loops, unseen_errors, _remarks, _race,
    )  # fmt: skip
    return Findings(finding for search in searches if history.end for finding in search(history))


def _failures(history: History) -> Iterator[Finding]:
    failed = history.events.of(k.FAILED)
    for actor, error in history.trace.failures[:MOST]:
        own = failed[history.events.actor[failed] == actor].tolist()
        event = next((row for row in own if history.events.notes.text(row) == error), None)
        place = "" if event is None else location(history, history.spans.at(actor, event))
        claim = Failure(history.names[actor], error, place)
        yield found(history, "failure", claim, [actor], history.end - 1 if event is None else event)


def _missed_deadlines(history: History) -> Iterator[Finding]:
    actors, due, events, closed, late = vars(dues(history)).values()
    missed = where(late)[np.argsort(due[late], kind="stable")]
    for row in missed[:MOST]:
        actor, event = actors[row], max(last_event(history, due[row]), events[row])
        others = actors[missed[MOST:]] if row == missed[:MOST][-1] else actors[:0]
        claim = Missed(
            history.names[actor],
            float(due[row]),
            _CLOSED.get(int(history.events.kind_at(closed[row])), "killed"),
            float(history.time[closed[row]]),
            len(others),
            location(history, history.spans.at(actor, event)),
        )
        yield found(history, "missed deadline", claim, [actor, *others], event)


def _spinning(history: History) -> Iterator[Finding]:
    """The run paused after many turns at one time, with timers held up or nothing else done."""
    trace, turns, events = history.trace, history.slices, history.events
    if trace.status != "paused" or trace.wall:
        return
    since, size = int(np.searchsorted(history.time, trace.now)), len(history.names)
    counts = np.bincount(turns.actor[np.searchsorted(turns.begin, since) :], minlength=size)
    looks = events.of(k.POLL, k.BALK, k.POLL_JOIN)
    polls = np.bincount(events.actor[looks[looks >= since]], minlength=size)
    spinners = where((counts + polls >= SPINS) & (history.ended == history.end))
    held_up = bool(trace.dues) or len(events.of(k.ARM)) > len(events.of(k.FIRE, k.CANCEL))
    idle = among(events.kind[-SPINS:], k.RUN, k.YIELD).all()
    talking = among(events.kind[-SPINS:], k.SEND, k.RECEIVE, k.POST).any()
    if len(spinners) and not (
        trace.cause in (*ASKED, "playing") and (talking or not (held_up or idle))
    ):
        claim = Spinning(
            names_of(history, spinners),
            int(counts[spinners].sum()),
            int(polls[spinners].sum()),
            trace.now,
            location(history, history.last_span[spinners[0]]),
        )
        yield found(history, "spinning", claim, spinners, min(since, history.end - 1))


def _unranked(history: History) -> Iterator[Finding]:
    """Several waited at once under a policy that ranks, and none ever had a rank."""
    stay = stays(history)
    unranked = np.isinf(stay.rank)
    dispatcher = history.dispatcher[stay.actor]
    for number in np.setdiff1d(dispatcher[unranked], dispatcher[~unranked])[:MOST]:
        rows = where(dispatcher == number)
        rows = rows[np.argsort(stay.enter[rows], kind="stable")]
        first, second = rows[:-1], rows[1:]
        rivals = (stay.leave[first] > stay.enter[second]) & (
            stay.actor[first] != stay.actor[second]
        )
        if (rivals & (history.time[stay.leave[second]] > history.time[stay.enter[second]])).any():
            info, actors = history.trace.dispatchers[number], np.unique(stay.actor[rows])
            claim = Unranked(info.name, info.policy, names_of(history, actors))
            yield found(history, "nothing to rank", claim, actors, stay.enter[second[rivals][0]])


def _race(history: History) -> Iterator[Finding]:
    """Both sides of the race that `explore` has blamed."""
    sides = zip(history.trace.race, history.events.raced, strict=True)
    for (actor, _, text, place), after in sides:
        side = found(history, "race", Remark(text), [actor], max(after - 1, 0), place)
        # The step in which it happens, and not the first that shows its effect.
        yield replace(side, step=history.trace.first_step + int(history.step_of(after - 1)))


def _remarks(history: History) -> Iterator[Finding]:
    trace = history.trace
    if trace.rounded > len(history.events.of(k.WORK, k.SLEEP)):
        yield found(history, "rounded away", Rounded(trace.rounded), [], 0)
    for kind, text in trace.remarks.items():
        yield found(history, kind, Remark(text), [], 0)
