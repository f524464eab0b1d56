"""Which jobs are the requests, whose latency is the figure that matters.

A *driver*, such as `main`, only starts the others. A *part* is started by a request, and its time
is in that request's latency already. A *server* works through what many requests send it.
Every other job is a request.
"""

import numpy as np

from .arrays import Array, keyed, where
from .groups import actor_groups, parents
from .history import History, derived
from .jobs import jobs, sources
from .messages import transfers

FEW_JOBS = 12


def _tasklets(history: History) -> Array:
    """Return a mask, by actor, of the tasklets that are jobs."""
    job = jobs(history)
    return np.bincount(job.actor[job.demand < 0], minlength=len(history.names)) > 0


@derived
def _named(history: History) -> Array:
    """Return a mask, by actor, of the groups that the user has named as the requests."""
    group, names = actor_groups(history)
    named: Array = np.array([name in history.trace.requests for name in names], bool)[group]
    return named


def _drivers(history: History) -> Array:
    """Return a mask, by actor, of those that are drivers unless a request has started them."""
    is_job, group = _tasklets(history), actor_groups(history).of_actor
    children = parents(history)[is_job | sources(history)]
    starts = np.bincount(children, minlength=len(group)) > 0
    alone = np.bincount(group, is_job)[group] == 1
    mask: Array = is_job & starts & alone & ~history.is_arrival
    return mask


def _but_for_pools(via: Array, sender: Array, receiver: Array, taken: Array) -> Array:
    """Narrow a mask of values. One who also sends on the channel is using it as a pool."""
    if taken.any():
        taken[taken] = ~np.isin(keyed(via, receiver)[taken], keyed(via, sender))
    return taken


def _servers(history: History, owner: Array) -> Array:
    """Return a mask, by actor, of the would-be requests that take values from many others.

    Those that serve each other are peers.
    """
    values = transfers(history)
    sender, receiver = owner[values.sender], owner[values.receiver]
    served = _but_for_pools(values.via, sender, receiver, (sender > 0) & (receiver > 0))
    pairs = np.unique(keyed(receiver[served], sender[served]))
    server, client = pairs >> 32, pairs & 0xFFFFFFFF
    is_popular = np.bincount(server, minlength=len(owner)) > FEW_JOBS
    server, client = server[~is_popular[client]], client[~is_popular[client]]
    return (np.bincount(server, minlength=len(owner)) > FEW_JOBS) | _crews(history, server, client)


def _crews(history: History, server: Array, client: Array) -> Array:
    """Return a mask, by actor, of the groups that share many clients out among a few members."""
    group, names = actor_groups(history)
    others = group[server] != group[client]
    served = np.unique(keyed(group[server[others]], client[others])) >> 32
    clients, members = (np.bincount(each, minlength=len(names)) for each in (served, group))
    mask: Array = ((clients > FEW_JOBS) & (clients > 2 * members))[group] & ~history.is_arrival
    return mask


def _stay_on(history: History, owner: Array) -> Array:
    """Return a mask, by actor, of the parts that take others' values once their request is over."""
    values = transfers(history)
    request = owner[values.receiver]
    late = (request > 0) & (values.started > history.ended[request])
    late = _but_for_pools(values.via, values.sender, values.receiver, late)
    late &= owner[values.sender] != request
    return np.bincount(values.receiver[late], minlength=len(owner)) > 0


def _families(history: History, chosen: Array, apart: Array) -> Array:
    """Return, by actor, its highest chosen ancestor or itself. Those `apart` have no ancestors."""
    owner = np.where(chosen, np.arange(len(chosen), dtype=np.int32), 0)
    ancestor = np.where(apart, 0, parents(history))
    # Each round looks twice as far up, so a long chain of spawns takes few rounds.
    while len(rows := where(ancestor > 0)):
        above = owner[ancestor[rows]]
        owner[rows] = np.where(above > 0, above, owner[rows])
        ancestor[rows] = ancestor[ancestor[rows]]
    return owner


@derived
def owners(history: History) -> Array:
    """Return, by actor, the request that it is or is a part of, or 0."""
    chosen = _tasklets(history) & (
        _named(history) if history.trace.requests else ~_drivers(history)
    )
    # A daemon or an agent outlives the request that happened to start it, and serves others too.
    # So does a pool's thread, which is started for one request and stays on for the next.
    apart = history.is_daemon | history.is_agent
    owner = _families(history, chosen, apart)
    if (stayers := _stay_on(history, owner)).any():
        owner = _families(history, chosen & ~stayers, apart | stayers)
    if not history.trace.requests:
        owner[_servers(history, owner)[owner]] = 0
    return owner


@derived
def is_request(history: History) -> Array:
    """Return a mask over `jobs`."""
    job = jobs(history)
    messages = _named(history)[job.actor] if history.trace.requests else True
    return np.where(job.demand >= 0, messages, owners(history)[job.actor] == job.actor)


def group_names(history: History, rows: Array) -> list[str]:
    """Return the groups of the jobs under a mask, the largest first."""
    group, names = actor_groups(history)
    sizes = np.bincount(group[jobs(history).actor[rows]])
    return [*names[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]]
