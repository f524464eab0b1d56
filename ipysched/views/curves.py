"""Curves: how deep each band's queue was, how long its work waited, and recorded levels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..analysis.facts.history import History
from ..analysis.facts.levels import outline, records
from ..analysis.facts.queues import band_depths
from ..analysis.tables.bands import BandFigures, band_figures, offers
from .figure import Entries, dress, key, label
from .palette import LIGHT, Palette
from .ruler import Window, time_title, time_window

POINTS = 600  # more than this on a curve cannot be seen


def draw_depth(
    ax: Axes, history: History, palette: Palette = LIGHT, *, between: Window = None
) -> None:
    """Draw how many tasklets and demands were ready in each band."""
    left, right = time_window(history, between)
    dress(ax, palette, time_title(history), "queued")
    entries: Entries = []
    deepest = 1
    for priority, (times, depths) in band_depths(history).items():
        x, y = outline(times, depths, left, min(right, history.trace.now), POINTS)
        colour, layer = palette.bands[priority], 2 + priority / 8
        (line,) = ax.plot(x, y, color=colour, drawstyle="steps-post", linewidth=1.3, zorder=layer)
        entries.append((line, f"p{priority}"))
        deepest = max(deepest, int(y.max()))
    ax.set(xlim=(left, right), ylim=(-0.03 * deepest, 1.05 * deepest))
    ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    key(ax, palette, entries, 8, "nothing was queued")


def draw_records(
    ax: Axes, history: History, palette: Palette = LIGHT, *, between: Window = None
) -> None:
    """Draw each level that the model recorded. Those past the last style are grey, and unnamed."""
    left, right = time_window(history, between)
    dress(ax, palette, time_title(history), "recorded")
    entries: Entries = []
    styles = [(dashes, colour) for dashes in ("-", "--", ":") for colour in palette.bands]
    for number, (name, level) in enumerate(records(history).items()):
        named = number < len(styles)
        dashes, colour = styles[number] if named else ("-", palette.states["asleep"])
        x, y = outline(*level, max(left, level.times[0]), min(right, history.trace.now), POINTS)
        (line,) = ax.plot(x, y, dashes, color=colour, drawstyle="steps-post", linewidth=1.3)
        line.set_zorder(2 + named)
        entries.append((line, label(name, 30)))
    if rest := entries[len(styles) :]:
        entries[len(styles) :] = [(rest[0][0], f"{len(rest):,} more")]
    ax.set_xlim(left, right)
    columns = 100 // max((8 + len(name) for _, name in entries), default=8)
    key(ax, palette, entries, columns, "nothing was recorded")


def draw_latency(ax: Axes, history: History, palette: Palette = LIGHT) -> None:
    """Draw the share of each band's work that was served within each wait.

    It is a share of all that was offered, so a curve falls short by what was not served.
    """
    dress(ax, palette, f"{time_title(history)} spent waiting", "served, of all offered")
    offer, entries = offers(history), Entries()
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
    key(ax, palette, entries, 1, "nothing was offered")


def _fate(band: BandFigures) -> str:
    served = f"{band.served:,} {band.unit} served" + f" (p99 {band.p99:.3g})" * (band.served > 0)
    dropped = f", {band.dropped:,} dropped" * (band.dropped > 0)
    return served + dropped + f", {band.queued:,} still queued" * (band.queued > 0)
