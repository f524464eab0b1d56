"""The dispatcher and the actor that the engine sees of another scheduler, such as an event loop."""

from typing import Any

from .actor import Actor
from .dispatch import Dispatch
from .engine import Engine
from .jobs import Job
from .policy import EventLoop
from .task import Task


class ExternalDispatch(Dispatch):
    """Its band holds only the task that asks for a turn, or one whose blocking call has ended."""

    def __init__(self, engine: Engine) -> None:
        infos = engine.recorder.dispatchers
        loops = sum(info.loop for info in infos)
        super().__init__(engine, f"loop#{loops + 1}" if loops else "loop", EventLoop(), 1)
        self.band = self.queue_of(0)
        infos[self.id] = infos[self.id]._replace(loop=True)
        engine.roster.dispatches[self] = self

    def add(self, job: Job) -> None:
        external = job.actor.external
        if external is None or external.blocked:
            super().add(job)
        else:
            external.resume()

    def can_start(self) -> bool:
        return self.band.size > 0

    def pick(self) -> Job:
        return self.band.first()

    def are_peers(self, me: Actor, partner: Actor) -> bool:
        return False

    def must_give_way(self, me: Actor, ask: bool = True) -> bool:
        return False


class OwnActor(Task):
    """The other scheduler's own code, and its callbacks. It can have a stack of its own."""

    def run(self, carrier: Any) -> Actor:
        self.stack, carrier.gr_context = carrier, self.context
        try:
            self.body()
        finally:
            self.retire()
            carrier.gr_context = None
        return self.engine.choose(None)

    def retire(self) -> None:
        self.engine.roster.tasks.pop(self, None)
        self.stack = self.body = self.error = None
        self.ended = self.engine.closing  # or else it can be started again
