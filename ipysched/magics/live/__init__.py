"""Plays a scheduler in the background of a kernel, while other cells stay usable."""

from ...run import Run
from ...views.source import Source


def _player(run: Run) -> Source:
    from .player import Player

    return Player(run)


# Runs lie below the scheduler, and yet the buttons of a paused one's dashboard drive it.
Run._source = _player
