"""The vocabulary of the trace, as one table.

A trace is a stream of integers, *words*: ``argument << BITS | kind``. A word names neither its
time nor who acted. Both follow from the last word that set them, so nearly every word can be
computed ahead, and recording an event is one list append.

The numbers mean nothing and are stored nowhere, so a new kind can go anywhere in the table.
"""

from typing import NamedTuple

BITS = 8
MASK = (1 << BITS) - 1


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


TABLE: list[Kind] = []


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
TIME = _add("time", event=False)  # the clock jumps to the next of `times`; nobody is acting
ELAPSED = _add("elapsed", event=False)  # a wall-clock reading, which dates the slice before it
ACTOR = _add("actor", "actor", event=False)  # acts from here on
WORKER = _add("worker", "number", event=False)  # the next slice is on this worker of a pool
DEPARTURE = _add("departure", event=False)  # the next pick departs from the default order
RANK = _add("rank", event=False, valued=True)  # of whoever the next event puts in a band
GROUNDS = _add("grounds", "text", event=False)  # the policy's reason for the next pick
NUMBER = _add("number", event=False, valued=True)  # fills the next slot of that text
LOOPING = _add("looping", event=False)  # the wait that follows is in `for … in channel`
STALLING = _add("stalling", event=False)  # the wait or work that follows holds an event loop
RESTED = _add("rested", "number", event=False)  # in real time, this loop has had nothing to do
HELD = _add("held", event=False)  # the next demand waits outside the bands, until its OFFER
NOTE = _add("note", "text", event=False)  # what a policy shows beside an actor from here on
FIGURE = _add("figure", event=False, valued=True)  # that actor, and then each slot of the text
ASK = _add("ask", event=False, valued=True)  # what the next WAIT or ACQUIRE is for: see `asks`
AGAIN = _add("again", event=False)  # the next WAIT or ACQUIRE goes on with the last wait's request
SKIP = _add("skip", "number", event=False)  # the next value taken passes so many older ones
AWAY = _add("away", event=False, placed=True)  # it switches, for the reason recorded just before

# A slice begins.
RUN = _add("run", "actor", state="running")
HANDLE = _add("handle", "route", state="running", placed=True)  # the route's oldest demand

# The acting tasklet's or agent's slice ends.
YIELD = _add("yield", state="ready", ends="yielded", placed=True)
HAND_OVER = _add("hand_over", state="ready", ends="handed over", placed=True)
DISPLACED = _add("displaced", state="ready", ends="displaced", placed=True, front=True)
QUANTUM = _add("quantum", state="ready", ends="quantum", placed=True)
AWOKE = _add("awoke", state="ready", ends="slept", placed=True, front=True)  # from time.sleep
SLEEP = _add("sleep", state="asleep", ends="slept", placed=True)
WAIT_SEND = _add(
    "wait_send", "resource", state="blocked", ends="blocked", placed=True, carries=True
)
WAIT_RECEIVE = _add("wait_receive", "resource", state="blocked", ends="blocked", placed=True)
WAIT = _add("wait", "resource", state="blocked", ends="blocked", placed=True)  # on any other
JOIN = _add("join", "actor", state="blocked", ends="blocked", placed=True)
SELECT = _add("select", state="blocked", ends="blocked", placed=True)  # on the cases before it
PARK = _add("park", state="parked", ends="parked", placed=True)  # until it is inserted again
END = _add("end", state="ended", ends="finished")
KILLED = _add("killed", state="ended", ends="killed")
FAILED = _add("failed", state="ended", ends="failed", placed=True)  # the error is a note
DONE = _add("done", state="idle", ends="handled")  # a handler returned
UNHANDLED = _add("unhandled", state="idle", ends="unhandled")

# Its slice goes on.
WORK = _add("work", placed=True)
STAND = _add("stand", placed=True)  # it keeps its worker, and `explore` lets another worker go
STALL = _add("stall", placed=True, valued=True)  # a call has held its event loop for so long
POLL = _add("poll", "resource")  # it looked, and would not wait
BALK = _add("balk", "resource")  # it would not wait to get in or to send, and so was turned away
POLL_JOIN = _add("poll_join", "actor")  # it looked for a tasklet's end
PRINT = _add("print")  # the text is a note

# Done to a tasklet or agent by whoever is acting. A wake answers the operation just before it.
SPAWN = _add("spawn", "actor", done_to=True, state="not arrived", placed=True)
WAKE = _add("wake", "actor", done_to=True, state="ready")
GRANT = _add("grant", "actor", done_to=True, state="ready")  # it holds what it waited for
FRONT = _add("front", "actor", done_to=True, state="ready", front=True)
PREEMPT = _add("preempt", "actor", done_to=True, state="ready", ends="preempted", front=True)
REMOVE = _add("remove", "actor", done_to=True, state="parked")
RETIRE = _add("retire", "actor", done_to=True, state="ended")  # without a slice
KILL = _add("kill", "actor", done_to=True)
THROW = _add("throw", "actor", done_to=True)
INTERRUPT = _add("interrupt", "actor", done_to=True)  # unlike those two, it loses no value
TIMEOUT = _add("timeout", "actor", done_to=True)
SWITCH = _add("switch", "actor", done_to=True, valued=True)  # a worker takes so long to get to it
DEADLINE = _add("deadline", "actor", done_to=True, valued=True)
STATE = _add("state", "actor", done_to=True)  # the new state is a note
PRIORITY = _add("priority", "number")  # actor << 4 | inherited << 3 | priority

# Done to a resource.
SEND = _add("send", "resource", carries=True)
RECEIVE = _add("receive", "resource")
CASE_SEND = _add("case_send", "resource", carries=True)
CASE_RECEIVE = _add("case_receive", "resource")
CLOSE = _add("close", "resource")
OPEN = _add("open", "resource")
PREFER = _add("prefer", "resource", valued=True)
ACQUIRE = _add("acquire", "resource")
RELEASE = _add("release", "resource")
SET = _add("set", "resource")
CLEAR = _add("clear", "resource")
NOTIFY = _add("notify", "resource")
ARRIVE = _add("arrive", "resource")  # as the last of a barrier's parties
BREAK = _add("break", "resource")
DESERT = _add("desert", "resource")  # it breaks, because a waiter has given up
ADVANCE = _add("advance", "resource")  # a waiter gets in, because one ahead of it has given up
PUT = _add("put", "resource")  # this and GET need not wait, and leave nobody holding anything
GET = _add("get", "resource")
LEVEL = _add("level", "resource", valued=True)

# A message is sent on a route, and queued or turned away.
POST = _add("post", "route", state="ready", carries=True)
NO_SUBSCRIBER = _add("no_subscriber", "route", carries=True)
FILTERED = _add("filtered", "route", carries=True)
DROPPED = _add("dropped", "route", carries=True)
REDIRECTED = _add("redirected", "route", carries=True)
TRANSFORMED = _add("transformed", "route", carries=True)
TOO_DEEP = _add("too_deep", "route", carries=True)
ABORTED = _add("aborted", "route", carries=True)
STOPPED = _add("stopped", "route", carries=True)

# What else happens to agents' messages.
EVICTED = _add("evicted", "route", state="idle")  # the oldest demand made room for a newer one
DISCARDED = _add("discarded", "route", state="idle")  # the oldest demand went with its agent
OFFER = _add("offer", "route")  # the oldest demand, held back until now, joins its band
OFFER_FRONT = _add("offer_front", "route", front=True)  # the same, within a batch
RECALL = _add("recall", "route")  # it is held back again
LEND = _add("lend", "route", state="idle")  # whoever is acting is to handle it, for its agent
ARM = _add("arm", "route", valued=True)  # a delayed send, and when it is due
FIRE = _add("fire", "timer")  # timers go by the ordinal of their ARM
CANCEL = _add("cancel", "timer")
COOPERATION = _add("cooperation")  # what happened to it is a note
