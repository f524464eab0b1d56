"""An event loop as a dispatcher. The loop keeps its own queue, and offers only its front."""

from typing import Any

from ...kernel.dispatch import Dispatch, Job
from ...kernel.engine import Engine
from ...kernel.policy import Policy


class EventLoop(Policy):
    banded = False
    picks_front = True
    grounds = "it was next in the event loop's queue"


class LoopDispatch(Dispatch):
    """It is never plain, so every wake of a lane comes through `add`."""

    __slots__ = ()

    def __init__(self, engine: Engine) -> None:
        infos = engine.recorder.dispatchers
        loops = sum(info.loop for info in infos)
        name = f"loop#{loops + 1}" if loops else "loop"
        super().__init__(name, engine.clock, engine.recorder, engine.agenda, None)
        engine.configure(self, EventLoop(), 1)
        self.plain = False
        self.queue_of(0)
        infos[self.id] = infos[self.id]._replace(loop=True)
        engine.roster.dispatches[self] = self

    def add(self, job: Job) -> None:
        if job.blocked:
            super().add(job)
        else:
            job.resume()

    def can_start(self) -> bool:
        return bool(self.queues[0])

    def take(self) -> Job:
        return self.queues[0].popleft()

    def are_peers(self, me: Any, partner: Any) -> bool:
        return False
