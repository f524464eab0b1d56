"""Which tasklets and agents are of one kind, and who started each."""

import re
from typing import NamedTuple

import numpy as np

from ...trace import kinds as k
from .arrays import Array
from .history import History, derived

_NUMBERED = re.compile(r"(.*?[^\d\s#_.:-])[\s#_.:-]*\d+", re.DOTALL)
_THREAD = re.compile(r"Thread-\d+ \((.+)\)")  # as Python names one after its function


class Groups(NamedTuple):
    of_actor: Array  # an index into `names`
    names: Array  # in the order of their first members


def _without_number(name: str) -> str:
    match = _THREAD.fullmatch(name) or _NUMBERED.fullmatch(name)
    return match[1] if match else name


@derived
def actor_groups(history: History) -> Groups:
    """Arrivals and a cell's copies have the group of their source. Others go by their names."""
    trace = history.trace
    stems = {stem: number for number, stem in enumerate(dict.fromkeys(trace.names))}
    stem_of = np.fromiter(map(stems.__getitem__, trace.names), np.int32, len(trace.names))
    arrives = np.bincount(stem_of[history.is_arrival], minlength=len(stems)) > 0
    numbers: dict[str, int] = {}
    group_of_stem = []
    for stem, is_arrival in zip(stems, arrives.tolist(), strict=True):
        name = stem if is_arrival else trace.groups.get(stem) or _without_number(stem)
        group_of_stem.append(numbers.setdefault(name, len(numbers)))
    return Groups(np.array(group_of_stem, np.int32)[stem_of], np.array([*numbers], object))


@derived
def parents(history: History) -> Array:
    """Return, by actor, who started it. That is nobody for an arrival."""
    events, rows = history.events, history.events.of(k.SPAWN)
    parent = np.zeros(len(history.names), np.int32)
    parent[events.arg[rows]] = events.actor[rows]
    parent[history.is_arrival] = 0
    return parent
