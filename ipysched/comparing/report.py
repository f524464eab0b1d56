"""A comparison as a short text, the same on every machine."""

import textwrap
from collections.abc import Sequence
from math import floor, isfinite, isnan, log10
from typing import Any

from ..analysis.wording import NO_TIME, counted
from ..trace.text import clock_text, listing
from ..views.table import WIDTH, short, text_table
from .results import Results
from .variants import text_of

MOST_TIMELINES = 6
MOST_ROWS = 24
MOST_TROUBLED = 12  # variants
OF_JOBS = ("latency", "latency_p99", "throughput", "mean_wait")
OF_RESOURCES = ("utilisation", "throughput", "mean_queue", "mean_wait", "abandoned")
OF_WAITS = ("total", "mean", "tail")
OF_CHANNELS = ("throughput", "mean_queue", "mean_wait", "p99", "abandoned", "queued")
TROUBLE = ("abandoned", "unfinished", "queued")  # shown only where there is some


def swept_key(result: Results) -> str | None:
    """Return the key that makes this a sweep: of those with three or more numbers, the longest."""
    counts = {}
    for key in result.variants[0].labels:
        labels = {variant.labels[key] for variant in result.variants}
        numeric = not any(isinstance(label, str) for label in labels)
        if numeric and len(labels) > 2 and not key.endswith("preference"):
            counts[key] = len(labels)
    return max(counts, key=counts.__getitem__, default=None)


def is_side_by_side(result: Results) -> bool:
    return len(result.variants) <= MOST_TIMELINES and swept_key(result) is None


def _telling(table: Any, names: Sequence[str]) -> list[str]:
    return [n for n in names if (table[n] > 0 if n in TROUBLE else table[n].notna()).any()]


def job_columns(result: Results) -> list[str]:
    """Return the jobs' figures worth showing. Unfinished work always stands beside the latency."""
    if all(run.looping for run in result.sound.values()):
        return []
    timed = OF_JOBS if (result.table["end"] > 0).any() else ()
    return _telling(result.table, [*timed, *TROUBLE[:2]])


def run_columns(result: Results) -> list[str]:
    """Return the figures of whole runs that are worth showing."""
    whole = [] if result.any_ended("paused") else ["end", "steps"]
    return [*dict.fromkeys([*_telling(result.table, whole), *result.own_figures])]


def busiest(result: Results, channels: bool) -> Any:
    """Return the rows of `by_resource` that say most of each variant."""
    table = result.by_resource[0]
    looping = {at for (at, _), run in result.sound.items() if run.looping}
    requests = (table["kind"] == "channel") & table.index.get_level_values(0).isin(looping)
    if channels:
        table = table[requests & (table["served"] + table["queued"] > 0)]
    else:
        shared = bool(looping) | (table["kind"] != "thread")  # nobody ever queues for a thread
        table = table[~requests & shared & ((table["utilisation"] > 0) | (table["mean_queue"] > 0))]
    keys = ["mean_queue"] if channels else ["utilisation", "mean_queue"]
    most = max(1, min(3, (12 if channels else 6) // len(result.variants)))
    rows = table.sort_values(keys, ascending=False, kind="stable").groupby("variant").head(most)
    return rows.iloc[rows.index.get_level_values(0).argsort(kind="stable")]


def value_text(mean: float, reach: float, sign: str = "") -> str:
    mean, reach = round(mean, 12), round(reach, 12)  # a difference of equals may be 1e-17
    if isnan(mean):
        return "-"
    if not reach > 1e-9 * abs(mean) or not isfinite(reach):
        return "0" if not mean else format(mean, sign + (",.0f" if abs(mean) >= 1000 else ".4g"))
    # To the second digit of the interval, past which there is only noise.
    digits = min(9, max(0, 1 - floor(log10(reach))))
    return f"{mean:{sign},.{digits}f} ± {reach:,.{digits}f}"


def _cells(
    row: Any, counts: Any, runs: int, names: Sequence[str], suffix: str = "", sign: str = ""
) -> list[str]:
    """A figure that only some of the runs had says how many."""
    return [
        value_text(row[name], row[f"{name}_ci"], sign)
        + f" ({counts[name]} of {runs} runs)" * bool(0 < counts[name] < runs)
        for name in (each + suffix for each in names)
    ]


def grid(
    result: Results,
    title: str,
    columns: Sequence[str],
    rows: Sequence[tuple[int, list[str]]],
    more_keys: int = 0,
) -> list[str]:
    """Lay out rows that each belong to the variant at a position."""
    if not rows or len(columns) == more_keys:
        return []
    keys = [*result.variants[0].labels] or ["variant"]
    cells = [
        [*([*map(text_of, result.variants[at].labels.values())] or ["model"]), *row]
        for at, row in rows[:MOST_ROWS]
    ]
    rest = [f"and {counted(len(rows) - MOST_ROWS, 'more row')}"] * (len(rows) > MOST_ROWS)
    return ["", f"{title}:", *text_table([*keys, *columns], cells, len(keys) + more_keys), *rest]


def _figures(result: Results, title: str, names: Sequence[str], *facts: str) -> list[str]:
    table, counts = result.table.to_dict("records"), result.counts.to_dict("records")
    facts += ("runs",) * any(row["runs"] != len(result.seeds) for row in table)
    rows = [
        (at, [str(row[name]) for name in facts] + _cells(row, counts[at], row["runs"], names))
        for at, row in enumerate(table)
    ]
    return grid(result, title, [*facts, *names], rows) if names else []


def _jobs(result: Results) -> list[str]:
    names = job_columns(result)
    groups = {group: 0 for run in result.sound.values() for group in run.requests}
    title = f"Requests ({listing([*map(short, groups)], 3)})"
    if result.differ_in("stages"):
        note = "The variants pass messages through other numbers of agents, and each is a new job"
        return ["", f"{note} at", "every stage. So the jobs' figures are not compared."]
    lines = _figures(result, title, names)
    if len(result.priorities) > 1 and "latency" in names:
        table, counts = result.table.to_dict("records"), result.counts.to_dict("records")
        rows = [
            (at, [f"p{priority}", *_cells(row, counts[at], row["runs"], names, f"_p{priority}")])
            for at, row in enumerate(table)
            for priority in result.priorities
            if row["runs"] and at not in result.unranked
        ]
        lines += grid(result, f"{title}, by priority", ["priority", *names], rows, 1)
    return lines + ["", *textwrap.wrap(NO_TIME, WIDTH)] * result.timeless


def _waits(result: Results) -> list[str]:
    """The places where each variant's requests waited most."""
    if not job_columns(result) or not len(table := result.by_wait):
        return []
    most = max(1, min(3, 6 // len(result.variants)))
    top: Any = table.groupby("variant").head(most)
    rows = []
    for (at, cause, place), row in top.iterrows():
        figures = [value_text(row[name], row[f"{name}_ci"]) for name in OF_WAITS]
        rows.append((at, [short(cause, 36), short(place, 36), *figures]))
    return grid(result, "Longest waits", ["cause", "place", *OF_WAITS], rows, 2)


def _resources(result: Results, channels: bool) -> list[str]:
    table, counts = busiest(result, channels), result.by_resource[1]
    names = _telling(table, OF_CHANNELS if channels else OF_RESOURCES)
    runs = result.table["runs"].tolist()
    rows = [
        (at, [short(name), *_cells(row, counts.loc[at, name], runs[at], names)])
        for (at, name), row in table.iterrows()
    ]
    title = "Channels (values)" if channels else "Busiest resources"
    return grid(result, title, ["channel" if channels else "resource", *names], rows, 1)


def _against(result: Results) -> list[str]:
    """A design that deadlocks is not ranked."""
    names = [*job_columns(result) * (not result.differ_in("stages")), *run_columns(result)]
    if any(run.looping for run in result.sound.values()):
        names = [*_telling(result.table, ("channel_wait", "channel_p99")), *names]
    names = [*dict.fromkeys(names)]
    table, counts = result.paired(0)
    broken = result.table["deadlocked"].tolist()
    rows = [
        (at, _cells(row, counts.loc[at], row["pairs"], names, sign="+"))
        for at, row in zip(table.index, table.to_dict("records"), strict=True)
        if row["pairs"] and not broken[at] and not broken[0]
    ]
    lines = grid(result, f"Against {result.variants[0].name}, paired by seed", names, rows)
    return [*lines, "", parting_text(result)] if len(result.first_runs) > 1 else lines


def _trouble(result: Results, at: int) -> str:
    """Return how a variant's runs ended badly, and what was found in them."""
    runs = result.summaries(at)
    seeds = [str(seed) for seed, run in runs.items() if run.deadlocked]
    which = f"seed{'s' * (len(seeds) > 1)} {listing(seeds, 15)}"
    verdict = ", so its figures are left out" * (at in result.unranked)
    parts = [f"{len(seeds)} of {len(runs)} deadlocked ({which}){verdict}"] * bool(seeds)
    counts = dict(result.findings.iloc[at].drop("deadlock", errors="ignore"))
    counts["blocked at the end"] = sum(
        run.status == "blocked" and not run.deadlocked for run in runs.values()
    )
    parts += [
        f"{kind} in {count} of {counted(len(runs), 'run')}"
        for kind, count in counts.items()
        if count
    ]
    error = result.table["error"].iloc[at]
    return f"{'; '.join(parts)}. " * bool(parts) + (error if isinstance(error, str) else "")


def troubles(result: Results) -> list[str]:
    """Return a paragraph for each variant that has any."""
    texts = [(each.name, _trouble(result, at)) for at, each in enumerate(result.variants)]
    found = [f"{name}: {text}" for name, text in texts if text]
    lines = [textwrap.fill(text, WIDTH, subsequent_indent="  ") for text in found[:MOST_TROUBLED]]
    if len(found) > MOST_TROUBLED:
        lines.append(f"And {len(found) - MOST_TROUBLED:,} more, in .findings and .table.")
    return ["", *lines] if lines else []


def heading(result: Results, varies: bool) -> str:
    study = result.study
    text = f"{counted(len(result.variants), 'variant')}, {counted(len(result.seeds), 'seed')}"
    if study.until is not None:
        text += f", until time {clock_text(study.until)}"
    if study.warmup:
        text += f", after a warm-up of {clock_text(study.warmup)}"
    if result.interrupted:
        text += f"; interrupted after {counted(sum(map(len, result.runs.summaries)), 'run')}"
    return f"{text}.{' ± is a 95% interval.' * varies}"


def report(result: Results) -> str:
    lines = troubles(result)
    if result.sound:
        lines += _resources(result, channels=True) + _jobs(result) + _waits(result)
        lines += _resources(result, channels=False)
        status = ["status"] * result.any_ended("blocked")
        lines += _figures(result, "Whole runs", run_columns(result), *status)
        if is_side_by_side(result) and len(result.variants) > 1:
            lines += _against(result)
    return "\n".join([heading(result, any("±" in line for line in lines)), *lines])


def parting_text(result: Results) -> str:
    start, parting = f"With seed {result.seeds[0]}, the schedules", result.parting
    if parting is None:
        return f"{start} are the same."
    return f"{start} first differ at step {parting.step:,}, time {clock_text(parting.time)}."
