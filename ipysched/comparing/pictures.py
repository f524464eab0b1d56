"""A comparison as a still picture."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes

from ..analysis.facts.arrays import Array
from ..analysis.facts.history import History
from ..analysis.facts.jobs import COMPLETED, jobs
from ..analysis.facts.messages import transfers
from ..analysis.facts.requests import is_request
from ..analysis.tables.service import values_are_requests
from ..trace.text import clock_text
from ..views.figure import Picture, label, unasked
from ..views.palette import LIGHT
from ..views.timeline import draw_timeline, rows_of
from .report import busiest, is_side_by_side, job_columns, parting_text, run_columns, swept_key
from .results import Results
from .variants import name_of

WIDTH = 9.0  # inches
DPI = 100
MOST_JOBS = 40  # for which lanes still show something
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


def picture(result: Results, names: Sequence[str]) -> Picture:
    with rc_context(STYLE):
        if not names and is_side_by_side(result) and result.first_runs:
            latencies = [_latencies(run.history) for run in result.first_runs.values()]
            crowded = any(len(each) > MOST_JOBS and each.any() for each in latencies)
            if not crowded:
                return _timelines(result)
            if not result.differ_in("stages") and (figure := _distributions(result)):
                return figure
        return _panels(result, names or _headlines(result)[:MOST_PANELS], swept_key(result))


def bundle(draw: Callable[[], Picture]) -> dict[str, Any]:
    """Return a picture as a cell shows it."""
    with unasked():
        return {"image/png": b64encode(draw()._repr_png_()).decode()}


def _headlines(result: Results) -> list[str]:
    channel, resource = (
        busiest(result, channels).index.get_level_values(1)[:1] for channels in (True, False)
    )
    names = [f"{name}.{each}" for name in channel for each in ("mean_wait", "p99", "throughput")]
    names += [] if result.differ_in("stages") else job_columns(result)
    names = [name for name in names if name != "mean_wait"]  # it has the shape of the latency
    names += [f"{name}.utilisation" for name in resource]
    return [*dict.fromkeys([*names, *run_columns(result)])] or ["steps"]


def _latencies(history: History, warmup: float = 0) -> Array:
    """Return the completed jobs' latencies, or where values are the requests, their waits."""
    time: Array = history.time
    if values_are_requests(history):
        values = transfers(history)
        begin, end, done = values.sent, values.started, values.ended_as("received")
    else:
        job = jobs(history)
        begin, end, done = job.arrived, job.ended, job.outcome == COMPLETED
        done &= is_request(history)
    lasted: Array = (time[end] - time[begin])[done & (time[begin] >= warmup)]
    return lasted


def _distributions(result: Results) -> Picture | None:
    """Draw the first seed's latencies: their shape, and their tails on a scale that shows p99."""
    unranked = {result.variants[at].name for at in result.unranked}
    runs = {name: run.history for name, run in result.first_runs.items() if name not in unranked}
    samples = {name: np.sort(_latencies(run, result.study.warmup)) for name, run in runs.items()}
    samples = {name: values for name, values in samples.items() if len(values)}
    looping = {values_are_requests(runs[name]) for name in samples}
    if len(looping) != 1 or (True in looping and result.differ_in("channels")):
        return None  # they are not of one population
    noun, what = ("values", "wait in a channel") if True in looping else ("requests", "latency")

    figure = Picture((WIDTH, 3.4), DPI, layout="constrained")
    shape, tail = figure.subplots(1, 2)
    tops = [float(np.percentile(values, 99)) for values in samples.values()]
    bins = np.linspace(0, 1.1 * max(tops) or 1, 45).tolist()
    for (name, values), p99, colour in zip(samples.items(), tops, LIGHT.bands, strict=False):
        shares = np.histogram(values, bins)[0] / len(values)
        shape.stairs(shares, bins, color=colour, fill=True, alpha=0.12)
        shape.stairs(shares, bins, color=colour, linewidth=1.4)
        # Ranks from the slowest, evenly spaced on the logarithmic scale.
        ranks = np.unique(np.geomspace(1, len(values), 400).round().astype(int))
        text = f"{label(name, 40)}: mean {values.mean():.3g}, p99 {clock_text(float(f'{p99:.3g}'))}"
        tail.step(values[-ranks], ranks / len(values), color=colour, where="post", label=text)
    tail.axhline(0.01, color=LIGHT.muted, linestyle=":", linewidth=1)
    tail.text(1, 0.01, "p99", transform=tail.get_yaxis_transform(), ha="right", va="bottom")
    shape.set(title=f"Share of {noun}, by {what}", xlabel=what, xlim=(0, bins[-1]))
    tail.set(title=f"Share of {noun} that took longer", xlabel=what, yscale="log")
    tail.set_xlim(left=0)
    for ax in shape, tail:
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        ax.grid(axis="y")
        ax.set_axisbelow(True)
    figure.legend(loc="outside upper left", ncols=2, frameon=False)
    caption = f"With seed {result.seeds[0]}; {noun} that did not get through are left out"
    figure.supxlabel(caption, x=0.99, ha="right", size=8, color=LIGHT.muted)
    return figure


def _timelines(result: Results) -> Picture:
    """Stack the first seed's runs on one axis, and mark where they part."""
    runs, parting = result.first_runs, result.parting
    timed = any(run.stats["busy"].sum() for run in runs.values())
    end = max(run.now if timed else run.steps for run in runs.values()) or 1
    lanes = [max(2, len(rows_of(run.history, None)[1])) for run in runs.values()]
    height = 0.6 + 0.45 * len(runs) + min(0.24 * sum(lanes), 11)
    figure = Picture((WIDTH, height), DPI, layout="constrained")
    axes = figure.subplots(len(runs), sharex=True, squeeze=False, height_ratios=lanes)[:, 0]
    for ax, (name, run) in zip(axes, runs.items(), strict=True):
        draw_timeline(ax, run.history, axis="time" if timed else "steps", between=(0, end))
        stuck = any(finding.kind == "deadlock" for finding in run.findings)
        ax.set_title(label(name, 60) + " (deadlocked)" * stuck, loc="right", weight="bold")
        if parting is not None:
            x = parting.time if timed else parting.step
            ax.axvline(x, color=LIGHT.alert, linestyle="--", linewidth=1.2, zorder=4)
        if ax is not axes[-1]:
            ax.set_xlabel("")
    if len(runs) > 1:
        colour = LIGHT.muted if parting is None else LIGHT.alert
        figure.supxlabel(parting_text(result), x=0.99, ha="right", size=9, color=colour)
    return figure


def sizing(result: Results, key: str, names: Sequence[str], answer: float | None) -> Picture:
    """Draw figures along a key. Those of sizes that are far too small would flatten the rest."""
    with rc_context(STYLE):
        figure = _panels(result, names or ["end"], key)
        for ax, name in zip(figure.axes, names, strict=False):
            means = result.estimate(name)[0]
            if len(known := means[np.isfinite(means)]) and known.max() > 20 * known.min() > 0:
                ax.set_yscale("log")
                ax.set_ylim(known.min() / 2, known.max() * 2)
                ax.yaxis.set_major_formatter(lambda value, _: f"{value:,g}")
            if answer is not None:
                ax.axvline(answer, color=LIGHT.muted, linestyle="--", linewidth=1)
        return figure


def _panels(result: Results, names: Sequence[str], key: str | None) -> Picture:
    """Draw a panel for each figure: curves along a swept key, or else a dot for each variant."""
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


def _curves(ax: Axes, result: Results, key: str, name: str) -> dict[str, Any]:
    series: dict[str, list[tuple[float, int]]] = {}
    for index, variant in enumerate(result.variants):
        others = {other: value for other, value in variant.labels.items() if other != key}
        series.setdefault(name_of(others), []).append((variant.labels[key], index))
    lines, (means, reaches) = {}, result.estimate(name)
    for number, (title, points) in enumerate(series.items()):
        xs, indexes = map(list, zip(*sorted(points), strict=True))
        mean, reach = means[indexes], reaches[indexes]
        colour = LIGHT.bands[number % len(LIGHT.bands)]
        (lines[title],) = ax.plot(xs, mean, color=colour, marker="osD^v"[number % 5], markersize=4)
        ax.fill_between(xs, mean - reach, mean + reach, color=colour, alpha=0.18, linewidth=0)
    if len(xs) <= 12 and all(isinstance(x, int) for x in xs):
        ax.set_xticks(xs)
    if not (means < 0).any():
        ax.update_datalim([(xs[0], 0)])
        ax.autoscale_view()
        ax.set_ylim(bottom=0)
    ax.set_xlabel(key)
    ax.grid(axis="y")
    return lines


def _dots(ax: Axes, result: Results, name: str, labelled: bool) -> None:
    (means, reaches), places = result.estimate(name), range(len(result.variants))
    ax.errorbar(means, places, xerr=reaches, fmt="o", ms=4, color=LIGHT.bands[0])
    labels = [label(each.name, 40) for each in result.variants]
    ax.set_yticks(places, labels if labelled else [""] * len(labels))
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(axis="x")
