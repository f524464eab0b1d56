"""A comparison as a short text, the same on every machine."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from math import floor, isfinite, isnan, log10
from typing import TYPE_CHECKING, Any

from ..trace.text import clock_text
from .exploration import counted
from .variants import text_of

if TYPE_CHECKING:
    from .comparison import Comparison

MOST_TIMELINES = 6
MOST_ROWS = 24
WIDTH = 100


def swept_key(result: Comparison) -> str | None:
    """Return the key that makes this a sweep: of those with three or more numbers, the longest."""
    counts = {}
    for key in result.variants[0].labels:
        labels = {variant.labels[key] for variant in result.variants}
        numeric = not any(isinstance(label, str) for label in labels)
        if numeric and len(labels) > 2 and not key.endswith("preference"):
            counts[key] = len(labels)
    return max(counts, key=counts.__getitem__, default=None)


def has_timelines(result: Comparison) -> bool:
    return len(result.variants) <= MOST_TIMELINES and swept_key(result) is None


def headline_figures(result: Comparison) -> list[str]:
    """Return the figures worth showing unasked. Unfinished work always stands beside the waits."""

    def seen(name: str) -> list[str]:
        return [name] if (result.table[name] > 0).any() else []

    if any(run.has_messages for each in result.runs.summaries for run in each.values()):
        names = ["mean_wait", "p99", "throughput", *seen("dropped"), "queued"]
    elif "paused" in " ".join(result.table["status"]):
        names = ["mean_wait", "p99", "throughput", "queued"]
        names += ["turnaround", "unfinished"] if seen("turnaround") else []
    else:
        names = ["end", "steps", "waiting", "turnaround", *seen("unfinished")]
    if seen("channel_queued"):
        names += ["channel_wait", "channel_queued"]
    return [*dict.fromkeys([*names, *seen("channel_wait"), *result.own_figures])]


def _value(mean: float, reach: float, sign: str = "") -> str:
    mean, reach = round(mean, 12), round(reach, 12)  # a difference of equals may be 1e-17
    if isnan(mean):
        return "-"
    if not reach > 1e-9 * abs(mean) or not isfinite(reach):
        return "0" if not mean else format(mean, sign + (",.0f" if abs(mean) >= 1000 else ".4g"))
    # To the second digit of the interval, past which there is only noise.
    digits = min(9, max(0, 1 - floor(log10(reach))))
    return f"{mean:{sign},.{digits}f} ± {reach:,.{digits}f}"


def _grid(keys: Sequence[str], columns: Sequence[str], rows: list[list[str]]) -> list[str]:
    """Lay out rows that begin with their keys. Columns that do not fit go in a further block."""
    shown = [[*keys, *columns], *rows[:MOST_ROWS]]
    widths = [max(map(len, column)) + 2 for column in zip(*shown, strict=True)]
    fixed = len(keys)
    blocks: list[list[int]] = [[]]
    for column in range(fixed, len(widths)):
        if blocks[-1] and sum(widths[c] for c in [*range(fixed), *blocks[-1], column]) > WIDTH:
            blocks.append([])
        blocks[-1].append(column)
    lines = []
    for block in blocks:
        lines.append("")
        for row in shown:
            left = "".join(row[c].ljust(widths[c]) for c in range(fixed))
            lines.append(left[:-2] + "".join(row[c].rjust(widths[c]) for c in block))
    if len(rows) > MOST_ROWS:
        lines.append(f"and {counted(len(rows) - MOST_ROWS, 'more row')}, in .table")
    return lines


def _cells(row: Any, names: Sequence[str], suffix: str = "", sign: str = "") -> list[str]:
    return [_value(row[name + suffix], row[f"{name}{suffix}_ci"], sign) for name in names]


def _heading(result: Comparison, varies: bool) -> str:
    study = result.study
    text = f"{counted(len(result.variants), 'variant')}, {counted(len(result.seeds), 'seed')}"
    if study.until is not None:
        text += f", until time {clock_text(study.until)}"
    if study.warmup:
        text += f", after a warm-up of {clock_text(study.warmup)}"
    if result.interrupted:
        text += f"; interrupted after {counted(sum(map(len, result.runs.summaries)), 'run')}"
    return f"{text}.{' ± is a 95% interval.' * varies}"


def report(result: Comparison) -> str:
    keys = [*result.variants[0].labels] or ["variant"]
    labels = [[*map(text_of, v.labels.values())] or ["model"] for v in result.variants]
    rows = [*zip(labels, result.table.to_dict("records"), strict=True)]
    names = headline_figures(result)
    uneven = any(row["runs"] != len(result.seeds) for _, row in rows)
    blocked = any("blocked" in row["status"] for _, row in rows)
    more = ["runs"] * uneven + ["status"] * blocked
    cells = [[*label, *(str(row[n]) for n in more), *_cells(row, names)] for label, row in rows]
    measured = any(row["runs"] for _, row in rows)
    lines = _grid(keys, [*more, *names], cells) if measured else []

    if len(result.priorities) > 1:
        banded = [n for n in ("mean_wait", "p50", "p99", "served", "dropped", "queued")
                  if n != "dropped" or n in names]  # fmt: skip
        cells = [
            [*label, f"p{priority}", *_cells(row, banded, f"_p{priority}")]
            for label, row in rows
            for priority in result.priorities
            if row["runs"]
        ]
        lines += _grid([*keys, "band"], banded, cells)

    if measured and has_timelines(result) and len(rows) > 1:
        pairs = zip(labels[1:], result.differences.to_dict("records"), strict=True)
        cells = [[*label, *_cells(row, names, sign="+")] for label, row in pairs if row["pairs"]]
        if cells:
            lines += ["", f"Against {result.variants[0].name}, paired by seed:"]
            lines += _grid(keys, names, cells)[1:]
        if len(result.first_runs) > 1:
            lines += ["", parting_text(result)]

    lines.insert(0, _heading(result, any("±" in line for line in lines)))
    errors = [
        f"{variant.name}: {row['error']}"
        for variant, (_, row) in zip(result.variants, rows, strict=True)
        if isinstance(row["error"], str)
    ]
    for error in errors[:MOST_ROWS]:
        lines += ["", textwrap.fill(error, WIDTH, subsequent_indent="  ")]
    return "\n".join(lines)


def parting_text(result: Comparison) -> str:
    start, parting = f"With seed {result.seeds[0]}, the schedules", result.parting
    if parting is None:
        return f"{start} are the same."
    return f"{start} first part at step {parting.step:,}, time {clock_text(parting.time)}."
