"""Which tasklets and agents share a row of a picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from ..analysis.facts.arrays import Array, where
from ..analysis.facts.dues import dues
from ..analysis.facts.groups import actor_groups
from ..analysis.facts.history import History, derived

MOST_LANES = 24  # past this, the largest groups each share a lane


@dataclass(frozen=True)
class Lanes:
    of: Array  # each actor's lane, or -1
    first: Array  # each lane's first actor
    size: Array  # how many are in each
    names: list[str]  # of the one who is in it, or of the group
    is_task: Array  # True for the lane of a periodic task, whose jobs are its releases

    def __len__(self) -> int:
        return len(self.names)

    def count(self, lane: int) -> str:
        """Return what follows a lane's name: how many share it, if that is not plain."""
        return f" ×{self.size[lane]:,}" * bool(self.size[lane] > 1 and not self.is_task[lane])


@derived
def releases(history: History) -> Array:
    """Return a mask, by actor, of the arrivals that have a deadline, as a periodic task's do."""
    mask = np.zeros(len(history.names), bool)
    mask[dues(history).actor[np.isfinite(dues(history).due)]] = True
    return mask & history.is_arrival


def lanes_of(history: History, names: Iterable[str] | None = None, most: int = MOST_LANES) -> Lanes:
    """Give a lane to each who is named, or else to all. A group's name stands for its members."""
    group, group_names = actor_groups(history)
    actors, alone = (history.actors, []) if names is None else _named(history, names)
    sizes = np.bincount(np.delete(group[actors], alone), minlength=len(group_names))
    is_task = np.bincount(group[releases(history)], minlength=len(sizes)) > 0
    merged = is_task.copy()
    count = len(actors) - int(np.maximum(sizes[merged] - 1, 0).sum())
    for largest in np.argsort(-sizes, kind="stable")[:most]:
        if count > most and sizes[largest] > 1 and not merged[largest]:
            merged[largest], count = True, count - sizes[largest] + 1
    if count > most:
        merged |= sizes > 1

    shares = merged[group[actors]]
    shares[alone] = False
    key = np.where(shares, -1 - group[actors], actors)
    _, starts, which, size = np.unique(key, True, True, True)
    order = np.argsort(starts)
    lane = np.full(len(history.names), -1, np.int32)
    lane[actors] = np.argsort(order)[which]
    first, shared = actors[starts[order]], shares[starts[order]]
    labels = np.where(shared, group_names[group[first]], history.names[first])
    return Lanes(lane, first, size[order], labels.tolist(), shared & is_task[group[first]])


def _named(history: History, names: Iterable[str]) -> tuple[Array, list[int]]:
    """Return the actors, and the places among them of those that were asked for one by one."""
    group, group_names = actor_groups(history)
    known = dict(zip(history.names[history.actors], history.actors.tolist(), strict=True))
    groups = {name: number for number, name in enumerate(group_names) if name}
    wanted = [names] if isinstance(names, str) else [getattr(n, "name", n) for n in names]
    chosen: dict[int, bool] = {}
    for name in wanted:
        # The first release of a periodic task has the task's own name.
        if name in known and not (name in groups and history.is_arrival[known[name]]):
            chosen[known[name]] = True
        elif name in groups:
            members = history.actors[group[history.actors] == groups[name]].tolist()
            chosen |= {member: False for member in members if member not in chosen}
        else:
            near = ", ".join(get_close_matches(str(name), known, cutoff=0))
            raise ValueError(f"this run has no tasklet or agent {name!r}: it has {near or 'none'}")
    return np.array([*chosen], np.int32), where(np.array([*chosen.values()], bool)).tolist()
