"""What was so at each moment of a run. `step` is how many slices had begun."""

from typing import NamedTuple


class Standing(NamedTuple):
    """One actor at one moment."""

    state: str  # "not arrived", "ready", "running", "blocked", "asleep", "idle" or "ended"
    priority: int  # with what it inherits
    own_priority: int
    deadline: float | None
    waits: tuple  # (name, "send", "receive", "acquire", "wait" or "join")
    timed: bool  # its wait has a timeout
    draining: bool  # its wait is that of `for … in channel`
    queued: int  # an agent's demands


class Moment(NamedTuple):
    """It holds until the next. Several can have one time."""

    time: float
    step: int
    actors: dict  # a Standing, by name
    holders: dict  # for each lock and semaphore, the names of who got in and has not released it


class Wake(NamedTuple):
    time: float
    step: int
    woken: str
    by: str | None  # None for the clock
    cause: str  # the waker's operation; "end" for a join; "wake" or "timeout" for the clock
    thing: str | None  # the channel, lock, semaphore, event or joined tasklet


def moment_of(run):
    actors = {}
    for name, actor in run.actors.items():
        queued = len(run.demands(actor))
        actors[name] = Standing(
            "ready" if actor.state == "idle" and queued else actor.state,
            actor.priority,
            actor.own_priority,
            actor.deadline,
            tuple((thing.name, side) for thing, side in actor.waits),
            bool(actor.waits) and run.timer_of(actor) is not None,
            bool(actor.waits) and actor.draining,
            queued,
        )
    holders = {gate.name: tuple(each.name for each in gate.holders) for gate in run.gates}
    return Moment(run.now, len(run.slices), actors, holders)
