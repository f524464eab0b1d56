"""Spans as bars on a timeline, and as shares of its columns where they are too many to draw."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..analysis.facts.arrays import Array
from ..analysis.facts.history import History
from ..analysis.facts.spans import RUNNING
from .ruler import CHUNK, Ruler

COLUMNS, ROWS = 400, 10  # of the cells in a lane of shares


class Bars(NamedTuple):
    start: Array
    stop: Array
    lane: Array
    runs: Array
    paint: Array

    def within(self, ruler: Ruler) -> Array:
        """Return a mask of those that show. A wait that has no length does not."""
        overlaps = (self.stop >= ruler.left) & (self.start <= ruler.right)
        shown: Array = overlaps & ((self.stop > self.start) | self.runs)
        return shown


def bars_of(
    history: History, ruler: Ruler, lane_of: Array, rows: Array, paint: Array | None = None
) -> Iterator[Bars]:
    """Yield these rows of `spans`, in at least one chunk. Their paint is by default their state."""
    spans = history.spans
    for first in range(0, max(1, len(rows)), CHUNK):
        part = rows[first : first + CHUNK]
        start, stop = ruler.x[spans.begin[part]], ruler.x[spans.finish[part]]
        state = spans.state[part]
        paints = state if paint is None else paint[first : first + CHUNK]
        yield Bars(start, stop, lane_of[spans.actor[part]], state == RUNNING, paints)


def shares(ruler: Ruler, parts: Iterable[Bars], paints: int, lanes: int) -> Array:
    """Return a grid of paints, with `paints` for none. A lane's column is a small stacked bar."""
    shape, scale = (paints, lanes, COLUMNS), COLUMNS / (ruler.right - ruler.left)
    cover, ran = np.zeros(shape), np.zeros(shape, bool)
    running = np.zeros((paints, 1, 1), bool)
    for bars in parts:
        base = (bars.paint.astype(np.int32) * lanes + bars.lane) * COLUMNS
        for x, sign in (bars.stop, -1), (bars.start, 1):
            position = ((x - ruler.left) * scale).clip(0, COLUMNS - 1e-6)
            column = position.astype(np.int32)
            counts, fractions = (
                np.bincount(base + column, weights, cover.size).reshape(shape)
                for weights in (None, position - column)
            )
            cover += sign * (counts.cumsum(2) - fractions)
            ran |= counts > 0
        running[bars.paint[bars.runs]] = True
    cover = cover.round(6)
    heights = ROWS * cover / np.maximum(cover.sum(0), 1)
    # Whatever ran gets a row, however short it was. Those paints come first, so they always fit.
    tops = np.maximum(heights, running & (ran | (cover > 0))).cumsum(0)[:, :, None]
    cells = np.sum(tops <= np.arange(ROWS, -2, -1)[:, None] + 0.5, axis=0)
    cells[:, [0, -1]] = paints  # a gap between lanes
    grid: Array = cells.reshape(-1, COLUMNS)
    return grid
