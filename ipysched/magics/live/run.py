"""A run that is still being played."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ...kernel.checks import count_of, time_of
from ...run import Run
from ...scheduler import Scheduler
from ...views.notebook import kernel, request
from .player import Player, stop

if TYPE_CHECKING:
    from ...views.dashboard.widget import Dashboard

SPEED = 10  # steps a second, at first


def play(
    scheduler: Scheduler, until: float | None = None, steps: int | None = None
) -> LiveRun | Run:
    """Start to play, and show it under the running cell. With no kernel, just run."""
    until = None if until is None else time_of(until, "until")
    steps = None if steps is None else count_of(steps, "steps")
    if kernel() is None:
        print("Only a notebook can play in the background, so this runs here.", file=sys.stderr)
        scheduler.advance(until, steps)
        return scheduler.snapshot()
    stop(scheduler)
    player = Player(scheduler.snapshot())
    player.state = "paused"  # even after its end, another cell can give a model work
    return LiveRun(player, until, steps)


class LiveRun:
    """Answers as the `Run` so far does. Once the playing is over, that is the last one."""

    def __init__(self, player: Player, until: float | None, steps: int | None) -> None:
        from ...views.dashboard.widget import Dashboard

        self._player = player
        self._board = Dashboard(player, output=True, speed=SPEED)
        self._board.show()
        self._shown_by = request().get("msg_id")
        player.play(until, steps)

    @property
    def dashboard(self) -> Dashboard:
        """The dashboard that plays it, for as long as that is open."""
        return self._board if self._board.comm is not None else self._player.run.dashboard

    def pause(self) -> None:
        """Stop playing, as the Pause button does."""
        self._player.pause()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._player.latest(), name)

    def __dir__(self) -> list[str]:
        return [*dir(self._player.run), "pause"]

    def __reduce__(self) -> Any:
        return self._player.latest().__reduce__()

    def __repr__(self) -> str:
        return repr(self._player.latest())

    def _ipython_display_(self) -> None:
        if request().get("msg_id") != self._shown_by:
            self._player.latest()
            self.dashboard.show()
