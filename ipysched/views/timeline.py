"""The timeline as a still picture: a lane for each tasklet or agent, coloured by its state."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..analysis.facts.arrays import Array, where
from ..analysis.facts.dues import dues
from ..analysis.facts.history import History
from ..analysis.facts.interleaving import interleaving, switched_out
from ..analysis.facts.messages import demands, messages
from ..analysis.facts.spans import IDLE, RUNNING, STATES
from .bars import Bars, bars_of, shares
from .figure import AS_TYPED, WIDTH, Entries, Size, boxes, dress, key, label, say_empty
from .lanes import MOST_LANES, lanes_of
from .marks import deadline_marks, deliveries, losses
from .palette import LIGHT, Palette
from .ruler import LINES, Ruler, Window, ruler_of

MOST_BARS = 1500  # past this, a lane shows the share of each state in each column
MOST_MARKS = 60  # arrows, or a lane's deadlines
MOST_KINDS = 7
LANE, MARGINS = 0.3, 1.1  # inches of height
KEY_WIDTH = 90  # letters
EXACT: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches"}
ARROW: dict[str, Any] = {"width": 0.008, "headwidth": 6, "headlength": 8, "headaxislength": 7}
THICK, THIN = 0.68, 0.36  # of a lane: running, and the rest
STEM = 0.39  # of a lane, each way from its middle


def rows_of(history: History, names: Iterable[str] | None) -> tuple[Array, list[str], bool]:
    """Return each actor's row or -1, the rows' labels, and whether any row holds a crowd."""
    lanes = lanes_of(history, names)
    each = max(1, -(-len(lanes) // MOST_LANES))
    mixed = len(np.unique(history.first_priority[lanes.first])) > 1
    labels = []
    for lane in range(0, len(lanes), each):
        others = lanes.size[lane + 1 : lane + each].sum()
        band = f"  p{history.first_priority[lanes.first[lane]]}" * (mixed and not lanes.count(lane))
        more = f" + {others:,}" if others else band
        labels.append(label(lanes.names[lane]) + lanes.count(lane) + more)
    crowded = each > 1 or bool(((lanes.size > 1) & ~lanes.is_task).any())
    return lanes.of // each, labels, crowded


def draw_timeline(
    ax: Axes,
    history: History,
    palette: Palette = LIGHT,
    *,
    axis: str = "time",
    between: Window = None,
    names: Iterable[str] | None = None,
    legend: bool = True,
) -> Size:
    """Draw on `ax`. Lane n is at y = n, from the top. With "time" or "steps", x is just that."""
    ruler, spans = ruler_of(history, axis, between), history.spans
    lane_of, labels, crowded = rows_of(history, names)
    dress(ax, palette, ruler.title)
    if not labels:
        say_empty(ax, palette, "no tasklets or agents")
        return WIDTH, MARGINS + 2 * LANE
    rows = where((spans.state < IDLE) & (lane_of >= 0)[spans.actor])
    rows = rows[
        np.concatenate([bars.within(ruler) for bars in bars_of(history, ruler, lane_of, rows)])
    ]
    paint, words, colours = _paints(history, rows, palette)
    parts = bars_of(history, ruler, lane_of, rows, paint)

    entries: Entries = [
        (Patch(color=colour), word) for colour, word in zip(colours, words, strict=True)
    ]
    if crowded or len(rows) > MOST_BARS:
        cells = shares(ruler, parts, len(colours), len(labels))
        extent = (ruler.left, ruler.right, len(labels) - 0.5, -0.5)
        image = to_rgba_array([*colours, "none"])
        pixels = (image * 255).round().astype(np.uint8)[cells]
        ax.imshow(pixels, extent=extent, aspect="auto", interpolation="none", zorder=2)
        hint = "a lane's height is split among its states; for detail, give between= or names="
        ax.xaxis.label.set_text(f"{ruler.title.partition(' (')[0]} ({hint})")
    else:
        slim = 0.72 if len(dues(history)) else 1  # to leave room for the arrows' heads
        _draw_bars(ax, ruler, next(parts), colours, palette, slim)
        entries += _draw_switches(ax, history, lane_of, palette) if ruler.title == LINES else []
        entries += _draw_arrows(ax, history, ruler, lane_of, palette)
    entries += _draw_losses(ax, history, ruler, lane_of, palette)
    entries += (marks := _draw_deadlines(ax, history, ruler, lane_of, palette))
    _draw_ruler(ax, ruler, palette)
    ax.set_yticks(range(len(labels)), labels, **AS_TYPED)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    if legend:
        key(ax, palette, entries, KEY_WIDTH // (4 + max(map(len, ["message", *words]))))
    roomy = (marks or crowded) and len(labels) <= MOST_LANES / 3
    return WIDTH, MARGINS + LANE * (1.8 if roomy else 1) * max(2, len(labels))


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


def _draw_bars(
    ax: Axes, ruler: Ruler, bars: Bars, colours: list[str], palette: Palette, slim: float
) -> None:
    start, stop, lane, runs, paint = bars
    half = np.where(runs, THICK, THIN) * slim / 2
    faces = to_rgba_array(colours)[paint]
    # An outline parts wide slices from each other, and gives width to those that have none.
    wide = stop - start > (ruler.right - ruler.left) / 150
    edges = np.where(wide[:, None], to_rgba_array(palette.background), faces)
    for rows, outline in (~runs, 0.0), (runs, 0.8):
        shapes = boxes(start[rows], stop[rows], (lane - half)[rows], (lane + half)[rows])
        shapes.set(facecolor=faces[rows], edgecolor=edges[rows], linewidth=outline, zorder=2)
        ax.add_collection(shapes, autolim=False)


def _draw_switches(ax: Axes, history: History, lane_of: Array, palette: Palette) -> Entries:
    """Break a slice where its thread was switched out, and mark the two sides of a race."""
    lines, (actors, start, stop) = interleaving(history), switched_out(history)
    lane = lane_of[actors]
    shown = where((lane >= 0) & (stop > start))
    colour = palette.states["ready"]
    for height, paint in (THICK + 0.1, palette.background), (THIN, colour):
        gaps = boxes(start[shown], stop[shown], lane[shown] - height / 2, lane[shown] + height / 2)
        gaps.set(facecolor=paint, linewidth=0, zorder=2.5)
        ax.add_collection(gaps, autolim=False)
    sides = [(row + 0.5, y) for row in lines.racing if (y := lane_of[lines.rows[row].actor]) >= 0]
    if not sides:
        return []
    look: dict[str, Any] = {"color": palette.alert, "markeredgecolor": palette.background}
    (marks,) = ax.plot(*zip(*sides, strict=True), "o", markersize=9, zorder=3, **look)
    return [(marks, "race")]


def _draw_arrows(
    ax: Axes, history: History, ruler: Ruler, lane_of: Array, palette: Palette
) -> Entries:
    sent = messages(history)
    rows, arrived = deliveries(history)
    x, y = ruler.x[[sent.sent[rows], arrived]], lane_of[[sent.sender[rows], sent.receiver[rows]]]
    shown = (y.min(0) >= 0) & (y[0] != y[1]) & (x[0] >= ruler.left) & (x[1] <= ruler.right)
    if not 0 < shown.sum() <= MOST_MARKS:
        return []
    x, y = x[:, shown], y[:, shown]
    rise = y[1] - y[0]
    to_edge = rise - np.sign(rise) * THICK / 2
    ax.quiver(x[0], y[0], x[1] - x[0], to_edge, color=palette.text, zorder=3, **EXACT, **ARROW)
    return [(Line2D([], [], color=palette.text, linewidth=0.8, marker=5, markersize=4), "message")]


def _draw_losses(
    ax: Axes, history: History, ruler: Ruler, lane_of: Array, palette: Palette
) -> Entries:
    rows, lost = losses(history)
    x, y = ruler.x[lost], lane_of[demands(history).receiver[rows]]
    if not len(apart := _apart(ruler, x, y)):
        return []
    (marks,) = ax.plot(x[apart], y[apart] - THICK / 2, "x", color=palette.alert, markersize=4)
    return [(marks, "dropped")]


def _draw_deadlines(
    ax: Axes, history: History, ruler: Ruler, lane_of: Array, palette: Palette
) -> Entries:
    """As in a textbook, an arrow points up at a release, and down at a deadline."""
    entries: Entries = []
    for meaning, (actors, times) in deadline_marks(history).items():
        x, y = np.interp(np.nextafter(times, -1), history.time, ruler.x), lane_of[actors]
        shown, missed = _apart(ruler, x, y), meaning == "missed"
        if not missed:  # which is marked however crowded its lane is
            inside = (y >= 0) & (x >= ruler.left) & (x <= ruler.right)
            shown = where(inside)[np.bincount(y[inside])[y[inside]] <= MOST_MARKS]
            if len(shown) < inside.sum() and "between=" not in ax.get_xlabel():
                ax.xaxis.label.set_text(f"{ax.get_xlabel()} (for every deadline, give between=)")
        if not len(shown):
            continue
        x, y, colour = x[shown], y[shown], palette.alert if missed else palette.text
        head, marker = (-STEM, "^") if meaning == "release" else (STEM, "v")
        look: dict[str, Any] = {"color": colour, "zorder": 3 + missed, "clip_on": False}
        ax.vlines(x, y - STEM, y + STEM, linewidth=2 if missed else 0.9, **look)
        (heads,) = ax.plot(x, y + head, marker, markersize=8 if missed else 4.5, **look)
        entries.append((heads, meaning))
    return entries


def _apart(ruler: Ruler, x: Array, y: Array) -> Array:
    """Return which marks to draw: those in view, but only one of any that would overlap."""
    inside = where((y >= 0) & (x >= ruler.left) & (x <= ruler.right))
    column = ((x[inside] - ruler.left) / (ruler.right - ruler.left) * 99).astype(int)
    apart: Array = inside[np.unique(y[inside] * 100 + column, return_index=True)[1]]
    return apart


def _draw_ruler(ax: Axes, ruler: Ruler, palette: Palette) -> None:
    if ruler.ticks:
        ax.set_xticks([*ruler.ticks], [*ruler.ticks.values()])
    else:
        whole = ruler.title in ("step", LINES)
        ax.xaxis.set_major_locator(MaxNLocator(10, steps=[1, 2, 5, 10], integer=whole))
    strips = [(left, right - left) for left, right in ruler.instants]
    if strips:
        ax.grid(False)
        across = ax.get_xaxis_transform()
        ax.broken_barh(strips, (0, 1), transform=across, color=palette.grid, linewidth=0, zorder=1)
    margin = (ruler.right - ruler.left) * 0.004
    ax.set_xlim(ruler.left - margin, ruler.right + margin)
