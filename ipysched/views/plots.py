"""Whole figures: the still picture that a run shows, and those that `run.plot` gives."""

import inspect
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.facts.history import History
from ..analysis.findings.detect import findings
from .curves import draw_depth, draw_latency, draw_records
from .figure import AS_TYPED, FONT, WIDTH, Picture, Size, label, one_of, printable, unasked
from .levels import draw_levels
from .palette import LIGHT, THEMES
from .sequence import draw_sequence
from .summary import headline
from .timeline import MARGINS, MOST_BARS, draw_timeline
from .wait_graph import draw_waits

KINDS: dict[str, Callable[..., Size | None]] = {
    "timeline": draw_timeline,
    "depth": draw_depth,
    "latency": draw_latency,
    "records": draw_records,
    "levels": draw_levels,
    "sequence": draw_sequence,
    "waits": draw_waits,
}
DPI = 100


def plot(
    history: History,
    kind: str = "timeline",
    *,
    ax: Axes | None = None,
    theme: str = "light",
    title: str | None = None,
    size: tuple[float, float] | None = None,
    **options: Any,
) -> Figure:
    """Draw one of KINDS on a new figure, or on `ax`, with the options of its `draw_` function."""
    kind, palette = one_of(kind, KINDS, "plot"), THEMES[one_of(theme, THEMES, "theme")]
    parameters = inspect.signature(KINDS[kind]).parameters
    allowed = [name for name, each in parameters.items() if each.kind == each.KEYWORD_ONLY]
    for option in options:
        one_of(option, [*allowed, "ax", "theme", "title", "size"], f"{kind} option")
    if kind == "timeline":
        options.setdefault("axis", "auto")
    is_ours = ax is None
    if ax is None:
        ax = Picture(size, DPI, facecolor=palette.background, layout="constrained").add_subplot()
    width, height = KINDS[kind](ax, history, palette, **options) or (WIDTH, 3.2)
    figure: Figure = ax.figure.figure
    if is_ours and size is None:
        figure.set_size_inches(width, height + 0.3 * bool(title))
    if title:
        above = 8 + _key_height(ax) * 72
        title = "\n".join(map(printable, str(title).split("\n")))
        ax.set_title(title, color=palette.text, fontsize=FONT + 2, pad=above, **AS_TYPED)
    return figure


def _key_height(ax: Axes) -> float:
    """Return the inches that the legend needs."""
    legend = ax.get_legend()
    return 0 if legend is None else legend.get_window_extent().height / ax.figure.dpi


def still(history: History) -> bytes:
    """Return a small PNG of a run: its timeline, and for a long run the depth of its bands."""
    with unasked():
        figure = Picture((WIDTH, 1), DPI, facecolor=LIGHT.background)
        lanes = figure.add_axes((0, 0, 1, 1))
        _, height = draw_timeline(lanes, history, axis="auto")
        names = lanes.get_yticklabels()
        panels = [(lanes, min(0.83 * (height - MARGINS), 4.2))]
        if len(history.spans.state) > MOST_BARS and history.time[-1] > history.time[0]:
            depth = figure.add_axes((0, 0, 1, 1))
            draw_depth(depth, history)
            depth.set(xlim=lanes.get_xlim(), xticks=lanes.get_xticks()[1:-1], xlabel="")
            panels.append((depth, 0.8))
        widest = max((name.get_window_extent().width for name in names), default=0) / DPI
        _stack(figure, panels, max(widest + 0.15, 0.75 * (len(panels) - 1)))
        top = 1 - 0.08 / figure.get_figheight()
        figure.text(0.01, top, _caption(history), color=LIGHT.text, va="top", **AS_TYPED)
        return figure._repr_png_()


def _caption(history: History) -> str:
    """A front end shows the picture instead of the summary, so it must say how the run ended."""
    kinds = ", ".join(dict.fromkeys(finding.kind for finding in findings(history)))
    return label(headline(history.trace) + f" Findings: {kinds}." * bool(kinds), 105)


def _stack(figure: Figure, panels: list[tuple[Axes, float]], left: float) -> None:
    """Place axes of these heights in a column: a layout engine would draw everything twice."""
    tops = [_key_height(ax) + 0.05 for ax, _ in panels]
    tops[0] += 0.28  # for the caption
    bottoms = [0.48 if ax.get_xlabel() else 0.28 for ax, _ in panels]
    y = total = sum(tops) + sum(bottoms) + sum(height for _, height in panels)
    figure.set_figheight(total)
    for (ax, height), top, bottom in zip(panels, tops, bottoms, strict=True):
        y -= top + height
        ax.set_position((left / WIDTH, y / total, 1 - (left + 0.25) / WIDTH, height / total))
        y -= bottom
