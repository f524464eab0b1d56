"""What is sent between two runs of a notebook's scheduler, which the next run must not lose."""

from collections.abc import Callable
from typing import Any

from ..trace.text import brief
from .engine import Engine
from .errors import ChannelClosed, WouldBlock


class Letter:
    """One of a roster's newcomers. If a new run replaces the old, `send` is called again in it."""

    def __init__(self, target: Any, message: Any, send: Callable[[], Any]) -> None:
        self.target, self.message, self.send = target, message, send
        self.ended = False  # it has been withdrawn, and so is not sent again
        target._engine.roster.newcomers[self] = Letter._join

    @property
    def name(self) -> str:
        return f"the message {brief(self.message)} for {self.target.name}"

    def withdraw(self) -> None:
        self.ended = True

    def _join(self, engine: Engine) -> None:
        try:
            self.send()
        except WouldBlock:
            self.lose(engine, "the channel has no room for it, and no receiver waits yet")
        except ChannelClosed:
            self.lose(engine, "the channel is closed")

    def lose(self, engine: Engine, reason: str) -> None:
        text = (
            f"{self.name} was sent before this run began, and is not in it: {reason}. Send it from "
            "%%setup or a tasklet, or use --continue to go on with the run that it was sent to."
        )
        engine.recorder.remarks.setdefault("sent too early", text)


def between_runs(engine: Engine) -> bool:
    return engine.implicit and not engine.running
