"""The vocabulary of the trace, as one table.

A trace is a stream of integers, *words*: ``argument << BITS | kind``. A word names neither its
time nor who acted. Both follow from the last word that set them, so nearly every word can be
computed ahead, and recording an event is one list append.

The numbers mean nothing and are stored nowhere, so a new kind can go anywhere in the table.
"""

from typing import Final, NamedTuple

BITS: Final = 8
MASK: Final = (1 << BITS) - 1


class Kind(NamedTuple):
    """What the words of one kind mean."""

    name: str
    argument: str = ""  # "actor", "resource", "route", "timer", "text" or "number"
    event: bool = True  # or else it is context: it sets the scene for the next event
    done_to: bool = False  # it is about its argument, and not about whoever is acting
    state: str = ""  # in which it leaves the actor that it is about
    ends: str = ""  # what `run.slices` says of a slice that it ends
    front: bool = False  # the actor goes to the front of its band
    placed: bool = False  # it takes the next of the trace's `sites`
    valued: bool = False  # it takes the next of the trace's `values`
    carries: bool = False  # it takes the next of the trace's `messages`


TABLE: Final[list[Kind]] = []


def _add(name: str, argument: str = "", **facts: str | bool) -> int:
    TABLE.append(Kind(name, argument, **facts))  # type: ignore[arg-type]
    return len(TABLE) - 1


def having(**facts: str | bool) -> list[int]:
    """Return the kinds of which all these facts hold."""
    return [
        number
        for number, kind in enumerate(TABLE)
        if all(getattr(kind, name) == fact for name, fact in facts.items())
    ]


# Context.
TIME: Final = _add("time", event=False)  # the clock jumps to the next of `times`; nobody is acting
# A wall-clock reading, which dates the slice before it.
ELAPSED: Final = _add("elapsed", event=False)
ACTOR: Final = _add("actor", "actor", event=False)  # acts from here on
WORKER: Final = _add("worker", "number", event=False)  # the next slice is on this worker of a pool
DEPARTURE: Final = _add("departure", event=False)  # the next pick departs from the default order
RANK: Final = _add("rank", event=False, valued=True)  # of whoever the next event puts in a band
GROUNDS: Final = _add("grounds", "text", event=False)  # the policy's reason for the next pick
NUMBER: Final = _add("number", event=False, valued=True)  # fills the next slot of that text
LOOPING: Final = _add("looping", event=False)  # the wait that follows is in `for … in channel`
STALLING: Final = _add("stalling", event=False)  # the wait or work that follows holds an event loop
# In real time, this loop has had nothing to do.
RESTED: Final = _add("rested", "number", event=False)
HELD: Final = _add("held", event=False)  # the next demand waits outside the bands, until its OFFER
NOTE: Final = _add("note", "text", event=False)  # what a policy shows beside an actor from here on
# That actor, and then each slot of the text.
FIGURE: Final = _add("figure", event=False, valued=True)
# What the next WAIT or ACQUIRE is for: see `asks`.
ASK: Final = _add("ask", event=False, valued=True)
# The next WAIT or ACQUIRE goes on with the last wait's request.
AGAIN: Final = _add("again", event=False)
SKIP: Final = _add("skip", "number", event=False)  # the next value taken passes so many older ones
# It switches, for the reason recorded just before.
AWAY: Final = _add("away", event=False, placed=True)

# A slice begins.
RUN: Final = _add("run", "actor", state="running")
HANDLE: Final = _add("handle", "route", state="running", placed=True)  # the route's oldest demand

# The acting tasklet's or agent's slice ends.
YIELD: Final = _add("yield", state="ready", ends="yielded", placed=True)
HAND_OVER: Final = _add("hand_over", state="ready", ends="handed over", placed=True)
DISPLACED: Final = _add("displaced", state="ready", ends="displaced", placed=True, front=True)
QUANTUM: Final = _add("quantum", state="ready", ends="quantum", placed=True)
# From time.sleep.
AWOKE: Final = _add("awoke", state="ready", ends="slept", placed=True, front=True)
SLEEP: Final = _add("sleep", state="asleep", ends="slept", placed=True)
WAIT_SEND: Final = _add(
    "wait_send", "resource", state="blocked", ends="blocked", placed=True, carries=True
)
WAIT_RECEIVE: Final = _add("wait_receive", "resource", state="blocked", ends="blocked", placed=True)
WAIT: Final = _add("wait", "resource", state="blocked", ends="blocked", placed=True)  # on any other
JOIN: Final = _add("join", "actor", state="blocked", ends="blocked", placed=True)
# On the cases before it.
SELECT: Final = _add("select", state="blocked", ends="blocked", placed=True)
PARK: Final = _add("park", state="parked", ends="parked", placed=True)  # until it is inserted again
END: Final = _add("end", state="ended", ends="finished")
KILLED: Final = _add("killed", state="ended", ends="killed")
FAILED: Final = _add("failed", state="ended", ends="failed", placed=True)  # the error is a note
DONE: Final = _add("done", state="idle", ends="handled")  # a handler returned
UNHANDLED: Final = _add("unhandled", state="idle", ends="unhandled")

# Its slice goes on.
WORK: Final = _add("work", placed=True)
# It keeps its worker, and `explore` lets another worker go.
STAND: Final = _add("stand", placed=True)
STALL: Final = _add("stall", placed=True, valued=True)  # a call has held its event loop for so long
POLL: Final = _add("poll", "resource")  # it looked, and would not wait
# It would not wait to get in or to send, and so was turned away.
BALK: Final = _add("balk", "resource")
POLL_JOIN: Final = _add("poll_join", "actor")  # it looked for a tasklet's end
PRINT: Final = _add("print")  # the text is a note

# Done to a tasklet or agent by whoever is acting. A wake answers the operation just before it.
SPAWN: Final = _add("spawn", "actor", done_to=True, state="not arrived", placed=True)
WAKE: Final = _add("wake", "actor", done_to=True, state="ready")
GRANT: Final = _add("grant", "actor", done_to=True, state="ready")  # it holds what it waited for
FRONT: Final = _add("front", "actor", done_to=True, state="ready", front=True)
PREEMPT: Final = _add("preempt", "actor", done_to=True, state="ready", ends="preempted", front=True)
REMOVE: Final = _add("remove", "actor", done_to=True, state="parked")
RETIRE: Final = _add("retire", "actor", done_to=True, state="ended")  # without a slice
KILL: Final = _add("kill", "actor", done_to=True)
THROW: Final = _add("throw", "actor", done_to=True)
INTERRUPT: Final = _add("interrupt", "actor", done_to=True)  # unlike those two, it loses no value
TIMEOUT: Final = _add("timeout", "actor", done_to=True)
# A worker takes so long to get to it.
SWITCH: Final = _add("switch", "actor", done_to=True, valued=True)
DEADLINE: Final = _add("deadline", "actor", done_to=True, valued=True)
STATE: Final = _add("state", "actor", done_to=True)  # the new state is a note
PRIORITY: Final = _add("priority", "number")  # actor << 4 | inherited << 3 | priority

# Done to a resource.
SEND: Final = _add("send", "resource", carries=True)
RECEIVE: Final = _add("receive", "resource")
CASE_SEND: Final = _add("case_send", "resource", carries=True)
CASE_RECEIVE: Final = _add("case_receive", "resource")
CLOSE: Final = _add("close", "resource")
OPEN: Final = _add("open", "resource")
PREFER: Final = _add("prefer", "resource", valued=True)
ACQUIRE: Final = _add("acquire", "resource")
RELEASE: Final = _add("release", "resource")
SET: Final = _add("set", "resource")
CLEAR: Final = _add("clear", "resource")
NOTIFY: Final = _add("notify", "resource")
ARRIVE: Final = _add("arrive", "resource")  # as the last of a barrier's parties
BREAK: Final = _add("break", "resource")
DESERT: Final = _add("desert", "resource")  # it breaks, because a waiter has given up
# A waiter gets in, because one ahead of it has given up.
ADVANCE: Final = _add("advance", "resource")
# This and GET need not wait, and leave nobody holding anything.
PUT: Final = _add("put", "resource")
GET: Final = _add("get", "resource")
LEVEL: Final = _add("level", "resource", valued=True)
CAPACITY: Final = _add("capacity", "resource", valued=True)  # a semaphore's, from here on
WORKERS: Final = _add("workers", "number", valued=True)  # of this dispatcher, from here on

# A message is sent on a route, and queued or turned away.
POST: Final = _add("post", "route", state="ready", carries=True)
NO_SUBSCRIBER: Final = _add("no_subscriber", "route", carries=True)
FILTERED: Final = _add("filtered", "route", carries=True)
DROPPED: Final = _add("dropped", "route", carries=True)
REDIRECTED: Final = _add("redirected", "route", carries=True)
TRANSFORMED: Final = _add("transformed", "route", carries=True)
TOO_DEEP: Final = _add("too_deep", "route", carries=True)
ABORTED: Final = _add("aborted", "route", carries=True)
STOPPED: Final = _add("stopped", "route", carries=True)

# What else happens to agents' messages.
# The oldest demand made room for a newer one.
EVICTED: Final = _add("evicted", "route", state="idle")
DISCARDED: Final = _add("discarded", "route", state="idle")  # the oldest demand went with its agent
OFFER: Final = _add("offer", "route")  # the oldest demand, held back until now, joins its band
OFFER_FRONT: Final = _add("offer_front", "route", front=True)  # the same, within a batch
RECALL: Final = _add("recall", "route")  # it is held back again
# Whoever is acting is to handle it, for its agent.
LEND: Final = _add("lend", "route", state="idle")
ARM: Final = _add("arm", "route", valued=True)  # a delayed send, and when it is due
FIRE: Final = _add("fire", "timer")  # timers go by the ordinal of their ARM
CANCEL: Final = _add("cancel", "timer")
COOPERATION: Final = _add("cooperation")  # what happened to it is a note
