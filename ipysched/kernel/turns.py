"""The ways in which a running actor gives up its turn: to yield, sleep, work or meet another."""

from typing import Any, Final

from ..trace import kinds
from .actor import Actor
from .checks import ticks_of
from .dispatch import Dispatch
from .operations import ANYONE, NOBODY, OTHER_WORKERS, Operation
from .task import Task
from .waiting import Case, WaitQueue

# Whom a channel would have run first, when the running tasklet meets a waiting one.
CALLER: Final = -1  # the running one goes on
NEITHER: Final = 0  # the same, but `explore` may try the other order
PARTNER: Final = 1  # the waiting one runs at once
OTHERS: Final = 2  # both go to the back of the band


def give_way(me: Actor) -> Any:
    """Go to the back of the band."""
    if not me.can_wait:
        raise me.refusal("call schedule()")
    me.dispatch.add(me)
    engine = me.engine
    if engine.agenda or engine.resuming:  # they may be what it is waiting for
        give_up_turn(me.dispatch)
        return me.suspend(kinds.YIELD, None)
    return me.suspend(kinds.YIELD, me.dispatch)


def give_up_turn(dispatch: Dispatch) -> None:
    """Send the dispatcher that has the turn to the back of the agenda."""
    agenda = dispatch.engine.agenda
    if not agenda or agenda[-1] is not dispatch:
        agenda.append(dispatch)


def sleep_for(me: Actor, duration: object) -> Any:
    if not me.can_wait:
        ticks_of(duration, "the time to sleep")  # a bad duration is the better error
        raise me.refusal("sleep")
    if me.engine.clock.set_after(me.alarm(), duration, "the time to sleep"):
        return me.suspend(kinds.SLEEP, me.dispatch)
    return give_way(me)


def work_for(me: Actor, duration: object) -> Any:
    clock, dispatch = me.engine.clock, me.dispatch
    if not me.id:
        ticks_of(duration, "the time to work")
        raise me.refusal("work")
    if isinstance(me, Task) and not dispatch.hooks.is_passive:
        me.work_left, me.work_fraction = clock.measure(duration, "the time to work")
        if me.work_left:
            me.work_site = me.site()
            return me.suspend(me.start_part(), dispatch)
    elif clock.set_after(me.alarm(), duration, "the time to work"):
        me.start_working()
        # A serial dispatcher can start nothing meanwhile, so it need not be asked.
        return me.suspend(kinds.WORK, None if dispatch.is_serial else dispatch)
    return me.proceed(None, False, NOBODY)


class Yield(Operation):
    @property
    def __name__(self) -> str:
        return "schedule"

    def run(self, me: Actor) -> Any:
        return give_way(me)


class SleepOrWork(Operation):
    def __init__(self, caller: Actor, duration: object, is_work: bool) -> None:
        super().__init__(caller, NOBODY)
        self.duration, self.is_work = duration, is_work

    @property
    def __name__(self) -> str:
        return "work" if self.is_work else "sleep"

    def check_alerts(self, me: Actor) -> None:
        me.check_alerts(self.duration)

    def run(self, me: Actor) -> Any:
        return work_for(me, self.duration) if self.is_work else sleep_for(me, self.duration)


def meet(me: Actor, queue: WaitQueue, value: Any, favour: int) -> Any:
    """Swap a value with a queue's first waiter, and decide who runs. Return the waiter's value."""
    if isinstance(queue.head, Case):
        value = queue.owner, value  # `select` also tells which case it was
    return meet_with(me, queue.take(), value, favour)


def meet_with(me: Actor, partner: Actor, value: Any, favour: int) -> Any:
    """Do as `meet` does, with a waiter that has been taken from its queue."""
    theirs, partner.value = partner.value, value
    dispatch = me.dispatch
    are_peers = me.can_wait and dispatch.are_peers(me, partner)
    if are_peers and favour == PARTNER:
        dispatch.add_front(partner, True)
        partner.record(kinds.FRONT)
    else:
        partner.wake()
        if not are_peers or favour != OTHERS:
            is_ordered = are_peers and favour == CALLER
            return me.proceed(theirs, True, OTHER_WORKERS if is_ordered else ANYONE)
    dispatch.add(me)
    me.value = theirs
    return me.suspend(kinds.HAND_OVER, dispatch)
