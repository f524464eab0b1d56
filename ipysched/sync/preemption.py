"""How a preemptive semaphore takes a permit from one holder, for a more urgent tasklet."""

from functools import partial

from ..kernel.actor import Actor
from ..kernel.alerts import Alert
from ..kernel.errors import Interrupt
from ..kernel.resource import Resource
from ..kernel.task import Task
from ..trace import kinds


def evict(semaphore: Resource, holders: list[Actor], newcomer: Actor) -> bool:
    """Interrupt the holder of lowest priority, if that is below a newcomer's. Say whether it was.

    Among equals, the last to get in loses its permit. Only a living tasklet can be interrupted.
    """
    weaker = [
        holder
        for holder in reversed(holders)
        if isinstance(holder, Task)
        and holder.level < newcomer.level
        and not (holder.ended or holder.alert_refusal)
    ]
    if not weaker:
        return False
    victim = min(weaker, key=lambda holder: holder.level)
    holders.remove(victim)
    victim.record(kinds.ACTOR)  # the trace has the victim release it
    semaphore._record(kinds.RELEASE)
    newcomer.record(kinds.ACTOR)
    Alert(kinds.INTERRUPT, partial(Interrupt, semaphore), sender=semaphore).send(victim)
    return True


def forget_eviction(semaphore: Resource, leaver: Actor) -> None:
    """One that had finished with its permit before it could be interrupted need not hear of it."""
    for alert in leaver.alerts:
        if alert.sender is semaphore:
            alert.withdraw(leaver)
