"""The part of a record that is about source code: its text, and who was at which line."""

import ast
import linecache
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from ...analysis.facts.arrays import Array, where
from ...analysis.facts.history import History
from ...analysis.facts.interleaving import departures, interleaving, lines_begun, switched_out
from ...trace import kinds as k
from ...trace.places import Place, describe_place, source_line
from ...trace.trace import place_at

Table = dict[str, Any]

REACH, AROUND = 20, 2  # lines each way from a place: inside a function, and outside any
LONGEST_LINE = 200  # characters


def code_of(history: History) -> Table:
    sites, rows = _sites(history), interleaving(history).rows
    recorded = history.events.sites.value
    used = where(np.bincount(recorded[recorded > 0], minlength=1) > 0).tolist()
    found = [place_at(history.trace.sources, site) for site in used]
    every = [*filter(None, found), *(row.place for row in rows)]
    places = {place: index for index, place in enumerate(dict.fromkeys(every))}
    index = np.full(max(used, default=0) + 2, -1, np.int32)
    index[used] = [places[place] for place in found if place]

    lines = defaultdict(list)
    for file, line in places:
        lines[file].append(line)
    files = {file: number for number, file in enumerate(lines)}
    return {
        "lines": {name: index[column] for name, column in sites.items()},
        "places": [
            {"label": describe_place(place), "code": source_line(place)}
            | {"file": files[place[0]], "line": place[1]}
            for place in places
        ],
        "files": [_listing(file, numbers) for file, numbers in lines.items()],
        "failed": [actor for actor, _ in history.trace.failures],
        **_rows(history, places),
    }


def _sites(history: History) -> dict[str, Array]:
    """Return where each slice starts, last works and stops, and where each actor begins."""
    turns, events = history.slices, history.events
    works = np.full(len(history.spans.state), -1, np.int32)
    placed, recorded = events.sites
    if len(rows := where(events.kind[placed] == k.WORK)):
        works[history.spans.at_each(events.actor[placed[rows]], placed[rows])] = recorded[rows]
    following = np.minimum(turns.span + 1, history.last_span[turns.actor])
    first = np.full(len(history.names), -1, np.int32)
    first[history.actors] = history.site_at(history.actors, events.of(k.SPAWN))
    return {
        "start": history.site_at(turns.actor, turns.begin),
        "work": works[turns.span],
        "stop": history.sites_of(following),
        "first": first,
    }


def _listing(file: str, lines: Iterable[int]) -> Table:
    """Return the functions that have these lines. The rest of a file stays out of a saved page."""
    texts = linecache.getlines(file)
    shown, functions = set[int](), _functions("".join(texts))
    for line in lines:
        inside = [(a, b) for a, b in functions if a <= line <= b]
        first, last = max(inside, default=(line - AROUND, line + AROUND))
        shown.update(range(max(first, line - REACH, 1), min(last, line + REACH, len(texts)) + 1))
    return {
        "title": describe_place((file, 0)).rpartition(", line ")[0],
        "lines": [(line, texts[line - 1].rstrip()[:LONGEST_LINE]) for line in sorted(shown)],
    }


@lru_cache(maxsize=32)
def _functions(source: str) -> list[tuple[int, int]]:
    """Return each function's first and last lines. A cell with magics counts as one function."""
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):
        return [(1, source.count("\n") + 1)]
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    return [(node.lineno, node.end_lineno or node.lineno) for node in functions]


def _rows(history: History, places: dict[Place, int]) -> Table:
    """Return the lines that ran. Only a run from `explore`, or a replay, has any."""
    lines, first = interleaving(history), history.trace.first_step
    events, steps = departures(history)
    # The line that runs because of a departure. Without one, only its step is known.
    leaves = np.searchsorted([row.event for row in lines.rows], events)
    departed = {"event": events, "step": steps - first, "row": leaves}
    if not lines.rows:
        return {"departures": departed, "interleaving": None}
    rows = [
        {"actor": row.actor, "place": places[row.place], "event": row.event, "step": step - first}
        | {
            "accesses": row.accesses,
            "resumes": row.resumes,
            "leaves": row.leaves,
            "again": row.again,
        }
        for row, step in zip(lines.rows, lines.steps, strict=True)
    ]
    return {
        "departures": departed,
        "interleaving": {
            "rows": rows,
            "initial": [*lines.initial.items()],
            "racing": lines.racing,
            "loop": (lines.loop.start, lines.loop.stop),
            "isCut": lines.is_cut,
            "begun": lines_begun(history),
            "stood": dict(zip(("actor", "start", "stop"), switched_out(history), strict=True)),
        },
    }
