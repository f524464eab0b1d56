"""Each job's level or priority over time, as textbooks draw a multi-level feedback queue."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..analysis.facts.arrays import Array, among, keyed, where
from ..analysis.facts.history import History
from ..analysis.facts.spans import ENDED, NOT_ARRIVED, RUNNING
from ..trace import kinds as k
from .figure import AS_TYPED, WIDTH, Entries, Size, boxes, dress, key, label, say_empty
from .lanes import lanes_of
from .palette import LIGHT, Palette
from .ruler import Window, ruler_of

MOST_STRETCHES = 3_000
BAR, LINES = (-0.08, 0.4), (-0.17, -0.4)  # the parts of a level's row that each takes


def _stretches(history: History, shown: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Return each stretch in one state at one level: who, its two events, the state and level."""
    spans, changes = history.spans, history.events.of(k.PRIORITY)
    movers = history.subjects(changes)
    keys = np.union1d(keyed(spans.actor, spans.begin), keyed(movers, changes))
    span = np.searchsorted(keyed(spans.actor, spans.begin), keys, "right") - 1
    actor, begin = spans.actor[span], (keys & 0xFFFFFFFF).astype(np.int32)
    finish = np.where(np.diff(span, append=-1) == 0, np.roll(begin, -1), spans.finish[span])
    kept = shown[actor] & (actor == keys >> 32) & ~among(spans.state[span], NOT_ARRIVED, ENDED)
    actor, begin, finish, state = actor[kept], begin[kept], finish[kept], spans.state[span[kept]]
    return actor, begin, finish, state, history.priority_at(actor, begin)


def draw_levels(
    ax: Axes,
    history: History,
    palette: Palette = LIGHT,
    *,
    between: Window = None,
    names: Iterable[str] | None = None,
    legend: bool = True,
) -> Size:
    """Draw a row for each level. A job's line is in the row of its level, with a bar as it runs."""
    timeless = history.time[0] == history.time[-1]
    ruler = ruler_of(history, "steps" if timeless else "time", between)
    lanes = lanes_of(history, names, len(palette.bands))
    jobs, notes = min(len(lanes), len(palette.bands)), []
    if len(lanes) > jobs:
        notes.append(f"the first {jobs} of {len(lanes):,} jobs: choose with names=")
    actor, begin, finish, state, level = _stretches(history, (lanes.of >= 0) & (lanes.of < jobs))
    start, stop, right = ruler.x[begin], ruler.x[finish], ruler.right
    # A job whose work ends with its quantum moves down, but is never seen at that level.
    is_over = (history.ended[actor] < history.end) & (start == ruler.x[history.ended[actor]])
    seen = (stop >= ruler.left) & (start <= right) & ~is_over
    if seen.sum() > MOST_STRETCHES:
        right = max(np.sort(start[seen])[MOST_STRETCHES], np.nextafter(ruler.left, np.inf) + 1e-6)
        seen &= start < right
        notes.append("only the start: choose with between=")
    dress(ax, palette, ruler.title + f" ({'; '.join(notes)})" * bool(notes))
    if not seen.any():
        say_empty(ax, palette, "no job is in the run then")
        return WIDTH, 2

    entries: Entries = []
    for job, offset in enumerate(np.linspace(*LINES, max(jobs, 2))[:jobs]):
        colour, own = palette.bands[job], where(seen & (lanes.of[actor] == job))
        # A gap in the line parts the members of a group.
        gaps = 2 * (where(np.diff(actor[own]) != 0) + 1)
        x = np.insert(np.ravel([start[own], stop[own]], "F").astype(float), gaps, np.nan)
        y = np.insert(np.repeat(level[own] + offset, 2), gaps, np.nan)
        ax.plot(x, y, color=colour, linewidth=1.2, zorder=3)
        runs = own[(state[own] == RUNNING) & (stop[own] > start[own])]
        slot, slots = _workers(history, actor[runs], begin[runs])
        low = level[runs] + BAR[0] + (BAR[1] - BAR[0]) * slot / slots
        bars = boxes(start[runs], stop[runs], low, low + (BAR[1] - BAR[0]) / slots)
        edge = 0.7 * (seen.sum() < MOST_STRETCHES / 10)
        bars.set(facecolor=colour, edgecolor=palette.background, linewidth=edge, zorder=2)
        ax.add_collection(bars, autolim=False)
        entries.append((Patch(color=colour), label(lanes.names[job], 18) + lanes.count(job)))

    rows = range(_lowest(history, level[seen]), int(level[seen].max()) + 1)
    ax.set_yticks(rows, [_row_name(history, row) for row in rows], **AS_TYPED)
    for row in rows:
        ax.axhline(row - 0.5, color=palette.muted, linewidth=0.5, zorder=1)
    ax.set(xlim=(ruler.left, right), ylim=(rows[0] - 0.5, rows[-1] + 0.5))
    if legend:
        entries.append((Patch(color=palette.muted), "runs"))
        entries.append((Line2D([], [], color=palette.muted, linewidth=1.2), "is at this level"))
        key(ax, palette, entries, 6)
    return WIDTH, 1.2 + 0.75 * max(2, len(rows))


def _workers(history: History, actors: Array, events: Array) -> tuple[Array, int]:
    """Return the worker on which each ran, and how many there are, so that no bar hides another."""
    turns = history.slices
    worker = np.zeros(len(history.spans.state), np.int32)
    worker[turns.span] = turns.worker
    return worker[history.spans.at_each(actors, events)], int(turns.worker.max(initial=0)) + 1


def _lowest(history: History, levels: Array) -> int:
    """A policy that has a caption for its levels uses them all, even if no job sank so far."""
    return 0 if any(history.trace.dispatchers[0].captions[:1]) else int(levels.min())


def _row_name(history: History, level: int) -> str:
    captions = history.trace.dispatchers[0].captions
    return f"p{level}\n{label(captions[level]) if level < len(captions) else ''}".strip()
