"""The loop, the clock, dispatchers, wait queues and choices.

The kernel is closed: other code reads its fields, and changes them only through its functions.
Its files use these words:

- An *actor* is whoever runs code: a tasklet, a thread or an *agent*, which handles messages.
- A *job* is what waits to be picked: a ready tasklet, or a message. A policy calls it an *entry*.
- A *band* is the queue of one priority. A *dispatcher* has bands, a policy and workers.
- A *step* lasts from when a job is picked until its code suspends. Its work may then go on.
- A *daemon* is an actor or an alarm that the run does not wait for.
- A *word* is one event of the trace, packed into an integer: a kind, plus a shifted id.
- A *site* is a place in the user's code, as one integer.
- The *host* is the real world: stacks, threads, signals and output.
- `explore` is the search that runs a model in many orders. A *token* stores one such order.

A line such as `heappush: Final = heapq.heappush` lets compiled code skip looking the name up.
"""
