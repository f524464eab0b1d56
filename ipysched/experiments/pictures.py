"""A comparison as a still picture."""

from __future__ import annotations

import warnings
from base64 import b64encode
from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import matplotlib.style
from matplotlib import rc_context
from matplotlib.axes import Axes

from ..views.figure import Picture, label
from ..views.palette import LIGHT
from ..views.timeline import draw_timeline, lanes_of
from .report import has_timelines, headline_figures, parting_text, swept_key
from .variants import name_of, text_of

if TYPE_CHECKING:
    from .comparison import Comparison

WIDTH = 9.0  # inches
DPI = 100
MOST_PANELS = 9  # unasked
MOST_NAMED = 16  # lines in a legend
LEGEND_WIDTH = 110  # characters
STYLE: Any = {
    "text.parse_math": False,  # users' labels stay text
    "text.usetex": False,
    "font.size": 9,
    "figure.facecolor": LIGHT.background,
    "axes.facecolor": LIGHT.background,
    "axes.edgecolor": LIGHT.muted,
    "axes.labelcolor": LIGHT.muted,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "text.color": LIGHT.text,
    "xtick.color": LIGHT.muted,
    "ytick.color": LIGHT.muted,
    "grid.color": LIGHT.grid,
}


def picture(result: Comparison, names: Sequence[str]) -> Picture:
    with rc_context(STYLE):
        if not names and has_timelines(result) and result.first_runs:
            return _timelines(result)
        return _panels(result, names or headline_figures(result)[:MOST_PANELS])


def bundle(result: Comparison) -> dict[str, Any]:
    """Return the picture that a cell shows."""
    with matplotlib.style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Glyph|Matplotlib currently does not support) ")
        return {"image/png": b64encode(picture(result, ())._repr_png_()).decode()}


def _timelines(result: Comparison) -> Picture:
    """Stack the first seed's runs on one axis, and mark where they part."""
    runs, parting = result.first_runs, result.parting
    timed = any(run.stats["busy"].sum() for run in runs.values())
    end = max(run.now if timed else run.steps for run in runs.values()) or 1
    lanes = [max(2, len(lanes_of(run.history).labels)) for run in runs.values()]
    height = 0.6 + 0.45 * len(runs) + min(0.24 * sum(lanes), 11)
    figure = Picture((WIDTH, height), DPI, layout="constrained")
    axes = figure.subplots(len(runs), sharex=True, squeeze=False, height_ratios=lanes)[:, 0]
    for ax, (name, run) in zip(axes, runs.items(), strict=True):
        draw_timeline(ax, run.history, axis="time" if timed else "steps", between=(0, end))
        ax.set_title(label(name, 60), loc="right", weight="bold")
        if parting is not None:
            x = parting.time if timed else parting.step
            ax.axvline(x, color=LIGHT.alert, linestyle="--", linewidth=1.2, zorder=4)
        if ax is not axes[-1]:
            ax.set_xlabel("")
    if len(runs) > 1:
        colour = LIGHT.muted if parting is None else LIGHT.alert
        figure.supxlabel(parting_text(result), x=0.99, ha="right", size=9, color=colour)
    return figure


def _panels(result: Comparison, names: Sequence[str]) -> Picture:
    """Draw a panel for each figure: curves along a swept key, or else a dot for each variant."""
    key = swept_key(result)
    columns = 2 if len(names) == 4 else min(3, len(names))
    rows = ceil(len(names) / columns)
    height = 2.4 if key else min(8, 0.8 + 0.22 * len(result.variants))
    figure = Picture((WIDTH, 0.4 + rows * height), DPI, layout="constrained")
    lines: dict[str, Any] = {}
    for number, name in enumerate(names):
        ax = figure.add_subplot(rows, columns, number + 1, title=name, axisbelow=True)
        if key:
            lines = _curves(ax, result, key, name)
        else:
            _dots(ax, result, name, labelled=number % columns == 0)
    if 1 < len(lines) <= MOST_NAMED:
        titles = [label(title, LEGEND_WIDTH) for title in lines]
        across = min(4, max(1, LEGEND_WIDTH // (max(map(len, titles)) + 8)))  # 8 for the sample
        figure.legend(lines.values(), titles, loc="outside upper left", ncols=across, frameon=False)
    if len(result.seeds) > 1:
        caption = f"Means of {len(result.seeds):,} seeds, with 95% intervals"
        figure.supxlabel(caption, x=0.99, ha="right", size=8, color=LIGHT.muted)
    return figure


def _curves(ax: Axes, result: Comparison, key: str, name: str) -> dict[str, Any]:
    series: dict[str, list[tuple[float, int]]] = {}
    for index, variant in enumerate(result.variants):
        others = {other: value for other, value in variant.labels.items() if other != key}
        series.setdefault(name_of(others), []).append((variant.labels[key], index))
    lines = {}
    for number, (title, points) in enumerate(series.items()):
        xs, indexes = map(list, zip(*sorted(points), strict=True))
        mean, reach = (result.table[column].to_numpy()[indexes] for column in (name, f"{name}_ci"))
        colour = LIGHT.bands[number % len(LIGHT.bands)]
        (lines[title],) = ax.plot(xs, mean, color=colour, marker="osD^v"[number % 5], markersize=4)
        ax.fill_between(xs, mean - reach, mean + reach, color=colour, alpha=0.18, linewidth=0)
    if len(xs) <= 8 and all(isinstance(x, int) for x in xs):
        ax.set_xticks(xs)
    if not (result.table[name] < 0).any():
        ax.update_datalim([(xs[0], 0)])
        ax.autoscale_view()
        ax.set_ylim(bottom=0)
    ax.set_xlabel(key)
    ax.grid(axis="y")
    return lines


def _dots(ax: Axes, result: Comparison, name: str, labelled: bool) -> None:
    table, places = result.table, range(len(result.variants))
    ax.errorbar(table[name], places, xerr=table[f"{name}_ci"], fmt="o", ms=4, color=LIGHT.bands[0])
    labels = [label(", ".join(map(text_of, each.labels.values())), 40) for each in result.variants]
    ax.set_yticks(places, labels if labelled else [""] * len(labels))
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(axis="x")
