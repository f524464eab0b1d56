"""How a preemptive semaphore takes a permit from one holder, for a more urgent tasklet."""

from ..kernel.actor import Actor
from ..kernel.alerts import Alert
from ..kernel.errors import Interrupt
from ..kernel.resource import Resource
from ..kernel.task import Task
from ..trace import kinds


class Eviction(Alert):
    """The interrupt that tells a holder that it has lost its permit."""

    def __init__(self, semaphore: Resource) -> None:
        super().__init__(kinds.INTERRUPT, lambda remaining: Interrupt(semaphore, remaining))
        self.semaphore = semaphore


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
    Eviction(semaphore).send(victim)
    return True


def forget_eviction(semaphore: Resource, leaver: Actor) -> None:
    """One that had finished with its permit before it could be interrupted need not hear of it."""
    for alert in leaver.alerts:
        if isinstance(alert, Eviction) and alert.semaphore is semaphore:
            alert.withdraw(leaver)
