"""The timeline as a still picture: a lane for each tasklet or agent, coloured by its state."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..analysis.facts.arrays import Array, where
from ..analysis.facts.history import History
from ..analysis.facts.messages import demands, messages
from ..analysis.facts.queues import deadlines
from ..analysis.facts.spans import IDLE, RUNNING, STATES
from .bars import Bars, bars_of, shares
from .figure import AS_TYPED, Entries, dress, key, label, say_empty
from .marks import deliveries, losses
from .palette import LIGHT, Palette
from .ruler import Ruler, Window, ruler_of

MOST_LANES = 24  # past this, neighbours share a lane
MOST_BARS = 1500  # past this, a lane shows the share of each state in each column
MOST_MARKS = 60  # arrows, or deadlines
MOST_KINDS = 7
KEY_WIDTH = 90  # letters
EXACT: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches"}
ARROW: dict[str, Any] = {"width": 0.008, "headwidth": 6, "headlength": 8, "headaxislength": 7}
THICK, THIN = 0.68, 0.36  # of a lane: running, and the rest


@dataclass(frozen=True)
class Lanes:
    of: Array  # each actor's lane, or -1
    labels: list[str]
    shared: bool


def lanes_of(history: History, names: Iterable[str] | None = None) -> Lanes:
    actors = history.actors if names is None else _named(history, names)
    each = max(1, -(-len(actors) // MOST_LANES))
    lane = np.full(len(history.names), -1, np.int32)
    lane[actors] = np.arange(len(actors)) // each
    mixed = len(np.unique(history.first_priority[actors])) > 1
    labels = []
    for start in range(0, len(actors), each):
        first, *others = actors[start : start + each]
        band = f"  p{history.first_priority[first]}" * mixed
        more = f" + {len(others):,}" if others else band
        labels.append(label(history.names[first]) + more)
    return Lanes(lane, labels, each > 1)


def _named(history: History, names: Iterable[str]) -> Array:
    known = dict(zip(history.names[history.actors], history.actors, strict=True))
    wanted = [names] if isinstance(names, str) else [getattr(n, "name", n) for n in names]
    for name in wanted:
        if name not in known:
            near = ", ".join(get_close_matches(str(name), known, cutoff=0))
            raise ValueError(f"this run has no tasklet or agent {name!r}: it has {near or 'none'}")
    return np.array([known[name] for name in dict.fromkeys(wanted)], np.int32)


def draw_timeline(
    ax: Axes,
    history: History,
    palette: Palette = LIGHT,
    *,
    axis: str = "time",
    between: Window = None,
    names: Iterable[str] | None = None,
    legend: bool = True,
) -> None:
    """Draw on `ax`. Lane n is at y = n, from the top. With "time" or "steps", x is just that."""
    ruler, lanes, spans = ruler_of(history, axis, between), lanes_of(history, names), history.spans
    dress(ax, palette, ruler.title)
    if not lanes.labels:
        say_empty(ax, palette, "no tasklets or agents")
        return
    rows = where((spans.state < IDLE) & (lanes.of >= 0)[spans.actor])
    rows = rows[
        np.concatenate([bars.within(ruler) for bars in bars_of(history, ruler, lanes.of, rows)])
    ]
    paint, words, colours = _paints(history, rows, palette)
    parts = bars_of(history, ruler, lanes.of, rows, paint)

    entries: Entries = [
        (Patch(color=colour), word) for colour, word in zip(colours, words, strict=True)
    ]
    if lanes.shared or len(rows) > MOST_BARS:
        cells = shares(ruler, parts, len(colours), len(lanes.labels))
        extent = (ruler.left, ruler.right, len(lanes.labels) - 0.5, -0.5)
        image = to_rgba_array([*colours, "none"])
        pixels = (image * 255).round().astype(np.uint8)[cells]
        ax.imshow(pixels, extent=extent, aspect="auto", interpolation="none", zorder=2)
        ax.xaxis.label.set_text(f"{ruler.title} (a lane's height is split among its states)")
    else:
        _draw_bars(ax, ruler, next(parts), colours, palette)
        entries += _draw_arrows(ax, history, ruler, lanes, palette)
    entries += _draw_losses(ax, history, ruler, lanes, palette)
    entries += _draw_deadlines(ax, history, ruler, lanes, palette)
    _draw_ruler(ax, ruler, palette)
    ax.set_yticks(range(len(lanes.labels)), lanes.labels, **AS_TYPED)
    ax.set_ylim(len(lanes.labels) - 0.4, -0.6)
    if legend:
        key(ax, palette, entries, KEY_WIDTH // (4 + max(map(len, ["message", *words]))))


def _paints(history: History, rows: Array, palette: Palette) -> tuple[Array, list[str], list[str]]:
    """Return each span's paint, and the paints' names and colours. A handler has its kind's."""
    spans = history.spans
    kinds = [*dict.fromkeys(history.route_kind)]
    kind_of_route = np.array([*map({k: n for n, k in enumerate(kinds)}.get, history.route_kind)])
    paint = spans.state[rows].astype(np.int32) + len(kinds)
    handlers = where((spans.state[rows] == RUNNING) & history.is_agent[spans.actor[rows]])
    paint[handlers] = kind_of_route[history.events.arg[spans.begin[rows[handlers]]]]
    rare = np.unique(paint[handlers])[MOST_KINDS:]
    paint[handlers[np.isin(paint[handlers], rare)]] = len(kinds) + RUNNING
    used = np.zeros(len(kinds) + len(STATES), bool)
    used[paint] = True
    words, colours = [], []
    for place, number in enumerate(where(used) - len(kinds)):
        words.append(STATES[number] if number >= 0 else label(kinds[number], 18))
        # The first colour of the kinds is that of "running", so it is left to tasklets.
        colours.append(palette.states[STATES[number]] if number >= 0 else palette.kind(place + 1))
    return (np.cumsum(used) - 1).astype(np.int8)[paint], words, colours


def _draw_bars(ax: Axes, ruler: Ruler, bars: Bars, colours: list[str], palette: Palette) -> None:
    start, stop, lane, runs, paint = bars
    half = np.where(runs, THICK, THIN) / 2
    corners = np.array(
        [(start, lane - half), (stop, lane - half), (stop, lane + half), (start, lane + half)]
    ).transpose(2, 0, 1)
    faces = to_rgba_array(colours)[paint]
    # An outline parts wide slices from each other, and gives width to those that have none.
    wide = stop - start > (ruler.right - ruler.left) / 150
    edges = np.where(wide[:, None], to_rgba_array(palette.background), faces)
    for rows, outline in (~runs, 0.0), (runs, 0.8):
        shapes = PolyCollection([*corners[rows]], linewidths=outline, zorder=2)
        shapes.set(facecolor=faces[rows], edgecolor=edges[rows])
        ax.add_collection(shapes, autolim=False)


def _draw_arrows(
    ax: Axes, history: History, ruler: Ruler, lanes: Lanes, palette: Palette
) -> Entries:
    sent = messages(history)
    rows, arrived = deliveries(history)
    x, y = ruler.x[[sent.sent[rows], arrived]], lanes.of[[sent.sender[rows], sent.receiver[rows]]]
    shown = (y.min(0) >= 0) & (y[0] != y[1]) & (x[0] >= ruler.left) & (x[1] <= ruler.right)
    if not 0 < shown.sum() <= MOST_MARKS:
        return []
    x, y = x[:, shown], y[:, shown]
    rise = y[1] - y[0]
    to_edge = rise - np.sign(rise) * THICK / 2
    ax.quiver(x[0], y[0], x[1] - x[0], to_edge, color=palette.text, zorder=3, **EXACT, **ARROW)
    return [(Line2D([], [], color=palette.text, linewidth=0.8, marker=5, markersize=4), "message")]


def _draw_losses(
    ax: Axes, history: History, ruler: Ruler, lanes: Lanes, palette: Palette
) -> Entries:
    rows, lost = losses(history)
    x, y = ruler.x[lost], lanes.of[demands(history).receiver[rows]]
    inside = where((y >= 0) & (x >= ruler.left) & (x <= ruler.right))
    if not len(inside):
        return []
    column = ((x[inside] - ruler.left) / (ruler.right - ruler.left) * 99).astype(int)
    apart = inside[np.unique(y[inside] * 100 + column, return_index=True)[1]]
    (marks,) = ax.plot(x[apart], y[apart] - THICK / 2, "x", color=palette.alert, markersize=4)
    return [(marks, "dropped")]


def _draw_deadlines(
    ax: Axes, history: History, ruler: Ruler, lanes: Lanes, palette: Palette
) -> Entries:
    _, actors, due = deadlines(history)
    x, y = np.interp(due, history.time, ruler.x, np.nan, np.nan), lanes.of[actors]
    shown = where((y >= 0) & (x >= ruler.left) & (x <= ruler.right))
    if not 0 < len(shown) <= MOST_MARKS:
        return []
    (marks,) = ax.plot(x[shown], y[shown] - THICK / 3, "v", color=palette.text, markersize=4.5)
    return [(marks, "deadline")]


def _draw_ruler(ax: Axes, ruler: Ruler, palette: Palette) -> None:
    if ruler.ticks:
        ax.set_xticks([*ruler.ticks], [*ruler.ticks.values()])
    else:
        whole = ruler.title == "step"
        ax.xaxis.set_major_locator(MaxNLocator(10, steps=[1, 2, 5, 10], integer=whole))
    strips = [(left, right - left) for left, right in ruler.instants]
    if strips:
        ax.grid(False)
        across = ax.get_xaxis_transform()
        ax.broken_barh(strips, (0, 1), transform=across, color=palette.grid, linewidth=0, zorder=1)
    margin = (ruler.right - ruler.left) * 0.004
    ax.set_xlim(ruler.left - margin, ruler.right + margin)
