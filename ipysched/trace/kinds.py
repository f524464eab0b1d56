"""The vocabulary of the trace.

A trace is a stream of integers, *words*: ``argument << BITS | kind``. A word names neither its
time nor who acted. Both follow from the last word that set them, so nearly every word can be
computed ahead, and recording an event is one list append.
"""

BITS = 6
MASK = (1 << BITS) - 1

# Context: these are not events.
TIME = 0  # the clock jumps to the next of `times`; nobody is acting
ELAPSED = 1  # a wall-clock reading, which also dates the events since the slice began
ACTOR = 2  # (actor) acts from here on
WORKER = 3  # (number) the next slice is on this worker of a pool
GROUNDS = 4  # (number) behind the next pick: the quota left, or the bands gained by aging
DEPARTURE = 5  # the next pick departs from the default order

# A slice begins.
RUN = 6  # (actor)
HANDLE = 7  # (route) the route's oldest demand

# The acting tasklet's or agent's slice ends.
YIELD = 8
HAND_OVER = 9  # to the back, because the channel prefers the partner
DISPLACED = 10  # to the front, because the policy prefers another
QUANTUM = 11
SLEEP = 12
WAIT_SEND = 13  # (resource)
WAIT_RECEIVE = 14  # (resource)
WAIT = 15  # (resource) a lock, semaphore or event
JOIN = 16  # (actor)
SELECT = 17  # on the cases just before it
PARK = 18  # out of every queue, until inserted again
END = 19
KILLED = 20
FAILED = 21
DONE = 22  # a handler returned
UNHANDLED = 23  # a demand found no handler

# Done to a tasklet or agent, the argument, by whoever is acting.
PREEMPT = 24  # its slice ends, and it goes to the front
SPAWN = 25
WAKE = 26  # to the back of its band
FRONT = 27  # to the front of its band
REMOVE = 28  # out of its band
RETIRE = 29  # ended without a slice
KILL = 30
THROW = 31
TIMEOUT = 32
DEADLINE = 33  # takes the next of `values`
PRIORITY = 34  # (actor << 4 | inherited << 3 | priority)

# Done to a resource, the argument.
SEND = 35  # a WAKE or FRONT right after it is the receiver's
RECEIVE = 36  # a WAKE or FRONT right after it is a sender's
CASE_SEND = 37
CASE_RECEIVE = 38
CLOSE = 39
OPEN = 40
PREFER = 41  # takes the next of `values`
ACQUIRE = 42
RELEASE = 43  # a WAKE right after it is the new holder's
SET = 44
CLEAR = 45

# A message on a route, the argument.
POST = 46
NO_SUBSCRIBER = 47
FILTERED = 48
DROPPED = 49
REDIRECTED = 50
TRANSFORMED = 51
TOO_DEEP = 52
ABORTED = 53
STOPPED = 54
EVICTED = 55  # the route's oldest demand made room for a newer one
DISCARDED = 56  # the route's oldest demand went with its agent
ARM = 57  # a delayed send; its due time is the next of `values`

FIRE = 58  # (the ordinal of an ARM)
CANCEL = 59  # (the ordinal of an ARM)
WORK = 60
PRINT = 61  # the text is a note
STATE = 62  # (actor) the new state is a note
COOPERATION = 63  # what happened to it is a note

NAMES = {
    number: name.lower()
    for name, number in list(globals().items())
    if name.isupper() and name not in ("BITS", "MASK")
}
