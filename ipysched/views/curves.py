"""Curves by band: how deep its queue was, and how long its work waited."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..analysis.arrays import Array
from ..analysis.bands import BandFigures, band_figures, offers
from ..analysis.history import History
from ..analysis.queues import band_depths
from .figure import dress, key, say_empty
from .palette import LIGHT, Palette
from .ruler import time_title, time_window

POINTS = 600  # more than this on a curve cannot be seen


def draw_depth(
    ax: Axes,
    history: History,
    palette: Palette = LIGHT,
    *,
    between: tuple[float, float] | None = None,
) -> None:
    """Draw how many tasklets and demands were ready in each band."""
    left, right = time_window(history, between)
    dress(ax, palette, time_title(history), "queued")
    entries: list[tuple[Artist, str]] = []
    deepest = 1
    for priority, (times, depths) in band_depths(history).items():
        x, y = _outline(times, depths, left, min(right, history.trace.now))
        colour, layer = palette.bands[priority], 2 + priority / 8
        (line,) = ax.plot(x, y, color=colour, drawstyle="steps-post", linewidth=1.3, zorder=layer)
        entries.append((line, f"p{priority}"))
        deepest = max(deepest, int(y.max()))
    ax.set(xlim=(left, right), ylim=(-0.03 * deepest, 1.05 * deepest))
    ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    key(ax, palette, entries, 8)
    if not entries:
        say_empty(ax, palette, "nothing was queued")


def _outline(times: Array, depths: Array, left: float, right: float) -> tuple[Array, Array]:
    """Return the steps between two times. Of very many, each column keeps its extremes and last."""
    first, stop = np.searchsorted(times, [left, max(left, right)], "right")
    x = np.concatenate([[left], times[first:stop]])
    y = np.concatenate([[0], depths])[first : stop + 1]
    if len(x) > 3 * POINTS:
        starts = np.unique(np.searchsorted(x, np.linspace(left, x[-1], POINTS)))
        lasts = np.concatenate([starts[1:], [len(x)]]) - 1
        extremes = [np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts), y[lasts]]
        x, y = np.repeat(x[starts], 3), np.ravel(extremes, "F")
    return np.concatenate([x, [max(left, right)]]), np.concatenate([y, y[-1:]])


def draw_latency(ax: Axes, history: History, palette: Palette = LIGHT) -> None:
    """Draw the share of each band's work that was served within each wait.

    It is a share of all that was offered, so a curve falls short by what was not served.
    """
    dress(ax, palette, f"{time_title(history)} spent waiting", "served, of all offered")
    offer, entries = offers(history), list[tuple[Artist, str]]()
    longest = float(offer.wait[offer.served].max(initial=0)) or 1.0
    for priority, band in band_figures(history).items():
        waits = np.sort(offer.wait[offer.served & (offer.priority == priority)])
        ranks = np.linspace(1, len(waits), min(len(waits), POINTS)).round().astype(int)
        x = np.concatenate([[0], waits[ranks - 1], [longest * 1.02]])
        y = np.concatenate([[0], ranks, [len(waits)]]) / band.offered
        (line,) = ax.plot(x, y, color=palette.bands[priority], drawstyle="steps-post")
        entries.append((line, f"p{priority}: {_fate(band)}"))
    ax.set(xlim=(-0.005 * longest, 1.02 * longest), ylim=(-0.01, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    key(ax, palette, entries, 1)
    if not entries:
        say_empty(ax, palette, "nothing was offered")


def _fate(band: BandFigures) -> str:
    served = f"{band.served:,} {band.unit} served" + f" (p99 {band.p99:.3g})" * (band.served > 0)
    dropped = f", {band.dropped:,} dropped" * (band.dropped > 0)
    return served + dropped + f", {band.queued:,} still queued" * (band.queued > 0)
