"""The jobs of a run: when each arrived, how it ended, and where its time went.

A job is a tasklet, or one message to one agent. A daemon, a source, a roster or a main thread
is none.
"""

from dataclasses import dataclass

import numpy as np

from ...trace import kinds as k
from .arrays import Array, Columns, looked_up, stacked, where
from .history import History, derived
from .messages import demands, is_own, left_queue
from .spans import ASLEEP, BLOCKED, PARKED, READY, RUNNING, STATES
from .waits import asked, waits

OUTCOMES = ("completed", "abandoned", "unfinished")
COMPLETED, ABANDONED, UNFINISHED = range(len(OUTCOMES))
PARTS = ("busy", "ready", "queued", "blocked", "asleep")
_PART_OF = np.full(len(STATES), -1, np.int8)  # by the state of a span
_PART_OF[[RUNNING, READY, BLOCKED, PARKED, ASLEEP]] = [
    *map(PARTS.index, ("busy", "ready", "blocked", "blocked", "asleep"))
]


@dataclass(frozen=True)
class Jobs(Columns):
    """In the order of arrival. The five `PARTS` add up to a job's latency, or to its age so far.

    `arrived`, `started` and `ended` are events, and `history.end` where not reached.
    """

    actor: Array  # the tasklet, or the agent that the message is for
    demand: Array  # a row of `demands`, or -1 for a tasklet
    priority: Array  # on arrival
    arrived: Array
    started: Array
    ended: Array
    outcome: Array  # an index into OUTCOMES
    busy: Array  # on a worker
    ready: Array  # queued for a worker, over all its turns
    queued: Array  # for a lock, a semaphore or a container
    blocked: Array  # on anything else: a channel, an event, another tasklet
    asleep: Array


def _counts(history: History, rows: Array) -> Array:
    """Return, by actor, how many of these events it caused in its life.

    What an event loop does about a task's end is in that task's name too.
    """
    actors = history.events.actor[rows]
    return np.bincount(actors[rows < history.ended[actors]], minlength=len(history.names))


def doers(history: History, *kinds: int) -> Array:
    """Return a mask, by actor, of those who did any of these things."""
    return _counts(history, history.events.of(*kinds)) > 0


@derived
def _store_puts(history: History) -> tuple[Array, Array]:
    """Return the events that put an item in a store at once, and those that wait for room."""
    events = history.events
    is_store = np.array([each.role == "store" for each in history.trace.resources], bool)
    puts, waiting = (rows[is_store[events.arg[rows]]] for rows in map(events.of, (k.PUT, k.WAIT)))
    return puts, waiting[asked(history, waiting) > 0]


@derived
def _serving(history: History) -> Array:
    """Return a mask, by actor, of those who ever work, or take or wait for anything but room."""
    kinds = k.WORK, k.ACQUIRE, k.GET, k.WAIT, k.JOIN, k.RECEIVE, k.WAIT_RECEIVE, k.CASE_RECEIVE
    return _counts(history, history.events.of(*kinds)) > _counts(history, _store_puts(history)[1])


def _rosters(history: History) -> Array:
    """Return a mask, by actor, of the tasklets that change capacities, and otherwise only sleep."""
    mask: Array = doers(history, k.CAPACITY, k.WORKERS) & ~_serving(history)
    return mask


@derived
def sources(history: History) -> Array:
    """Return a mask, by actor, of the tasklets that spawn, send or put, and otherwise only sleep.

    One that sleeps and delivers once is a job, and the sleep is the time that it takes. So is an
    arrival that sleeps, which has no load to pace, and so is any call in a pool.
    """
    made = _counts(history, history.events.of(k.SPAWN, k.SEND, k.WAIT_SEND, k.CASE_SEND, k.ARM))
    made += _counts(history, demands(history).sent)
    made += _counts(history, np.concatenate(_store_puts(history)))
    serves = _serving(history) | history.on_dispatcher("calls")
    serves |= doers(history, k.SLEEP) & (history.is_arrival | (made == 1))
    mask: Array = (made > 0) & ~serves & ~history.is_agent
    mask[0] = False
    return mask


@derived
def latecomers(history: History) -> Array:
    """Return a mask, by actor, of the arrivals that came just as the run reached its `until`.

    They belong to the time after it, as the next releases do at the end of a hyperperiod.
    """
    mask = np.zeros(len(history.names), bool)
    if history.trace.cause == "until" and history.trace.now > 0:
        rows = history.events.of(k.SPAWN)
        mask[history.events.arg[rows[history.time[rows] == history.trace.now]]] = True
    late: Array = mask & history.is_arrival & (history.ended == history.end)
    return late


@derived
def contended(history: History) -> Array:
    """Return a mask, by resource, of those that are taken and given back, as a lock is."""
    events = history.events
    infos = history.trace.resources
    used = np.bincount(events.arg[events.of(k.ACQUIRE, k.RELEASE, k.LEVEL)], minlength=len(infos))
    mask: Array = (used > 0) & ~history.is_record
    mask |= np.array([each.by_priority for each in infos], bool)
    return mask


@derived
def span_parts(history: History) -> Array:
    """Return, for each span, the index in `PARTS` of what it counts as, or -1."""
    spans, wait = history.spans, waits(history)
    parts = looked_up(_PART_OF, spans.state)
    parts[wait.span[contended(history)[wait.resource]]] = PARTS.index("queued")
    return parts


def _priorities(history: History, actors: Array, events: Array) -> Array:
    """Return the priorities that the user gave. Under MLFQ, a band is only the policy's level."""
    moved = history.dispatcher[history.given_priority != history.first_priority]
    has_levels = np.isin(history.dispatcher[actors], moved)
    return np.where(has_levels, history.given_priority[actors], history.priority_at(actors, events))


def _tasklets(history: History) -> Jobs:
    spans = history.spans

    def total(part: str) -> Array:
        rows = where(counted & (span_parts(history) == PARTS.index(part)))
        return spans.totals(history.time, rows)[actor] if len(rows) else np.zeros(len(actor))

    arrived = spans.firsts(history.end, READY, RUNNING, BLOCKED)
    no_job = history.is_agent | history.is_daemon | history.is_main | sources(history)
    no_job |= _rosters(history)
    actor = where((arrived < history.end) & ~no_job & ~latecomers(history))
    actor = actor[np.argsort(arrived[actor], kind="stable")]
    since = np.full(len(arrived), history.end, np.int32)
    since[actor] = arrived[actor]
    counted = spans.begin >= np.repeat(since, np.diff(spans.offsets))
    ended = history.ended[actor]
    outcome = np.where(history.events.kind_at(ended) == k.END, COMPLETED, ABANDONED)
    return Jobs(
        actor,
        np.full(len(actor), -1, np.int32),
        _priorities(history, actor, arrived[actor]),
        arrived[actor],
        spans.firsts(history.end, RUNNING)[actor],
        ended,
        np.where(ended < history.end, outcome, UNFINISHED).astype(np.int8),
        *map(total, PARTS),
    )


def _messages(history: History) -> Jobs:
    posts, time, end = demands(history), history.time, history.end
    # One that is passed on is the job of the agent that gets it in the end.
    elsewhere = posts.ended_as("filtered", "redirected", "transformed")
    rows = where((posts.receiver > 0) & ~elsewhere & ~is_own(history, posts.route))
    sent, finished = posts.sent[rows], posts.finished[rows]
    left = left_queue(history, rows)
    ran = posts.ended_as("handled", "failed", "unhandled", "in progress")[rows]
    ended = np.where(ran, finished, left)
    outcome = np.where(posts.ended_as("handled")[rows], COMPLETED, ABANDONED)
    none = np.zeros(len(rows))
    return Jobs(
        actor=posts.receiver[rows],
        demand=rows,
        priority=_priorities(history, posts.receiver[rows], sent),
        arrived=sent,
        started=np.where(ran, left, np.int32(end)),
        ended=ended,
        outcome=np.where(ended < end, outcome, UNFINISHED).astype(np.int8),
        busy=(time[ended] - time[left]).round(9),
        ready=(time[left] - time[sent]).round(9),
        queued=none,
        blocked=none,
        asleep=none,
    )


@derived
def jobs(history: History) -> Jobs:
    both = _tasklets(history), _messages(history)
    return stacked(*both, by="arrived") if all(map(len, both)) else max(both, key=len)


@derived
def first_arrival(history: History) -> float:
    """Return the time from which rates are measured: when the first job or value arrived."""
    sends = history.events.of(k.SEND, k.WAIT_SEND)
    firsts = [*jobs(history).arrived[:1], *sends[:1]]
    return float(history.time[min(firsts, default=0)])
