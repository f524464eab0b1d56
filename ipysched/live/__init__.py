"""Plays a scheduler in the background of a kernel, while other cells stay usable."""

from ..run import Run
from .player import Player, stop
from .run import LiveRun, play

__all__ = ["LiveRun", "play", "stop"]

# Runs lie below the scheduler, and yet the buttons of a paused one's dashboard drive it.
Run._source = Player
