"""Finds the parts of the graph in which a run can go round for ever."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_

from .graph import Actors, Edge, Graph, Node, each_of

Keep = Callable[[Edge], bool]


@dataclass
class Cycle:
    """Nodes that can all reach one another, oldest first, and the edges among them."""

    nodes: list[Node]
    edges: list[Edge]
    is_closed: bool  # no edge leaves it

    @property
    def movers(self) -> Actors:
        return reduce(or_, (edge.actor for edge in self.edges))

    def only_spins(self) -> bool:
        """Say whether all that happens is that some wait in loops."""
        is_busy = any(edge.advancing or edge.busy for edge in self.edges)
        return any(edge.waits_in_loop for edge in self.edges) and not is_busy

    def is_fair(self) -> bool:
        """Say whether it can repeat while all who could always go on do so, and the clock too."""
        always_free = reduce(and_, (node.free for node in self.nodes))
        holds_up_time = all(node.has_timer for node in self.nodes) and not any(
            edge.passes_time for edge in self.edges
        )
        return not (always_free & ~self.movers or holds_up_time)

    def tour(self) -> list[Edge]:
        """Return a short way round from the first node, on which each of the movers has a step."""
        way: list[Edge] = []
        start = node = self.nodes[0]
        for actor in each_of(self.movers):
            if not any(edge.actor == actor for edge in way):
                way += self._way(node, lambda edge, actor=actor: edge.actor == actor)  # type: ignore[misc]
                node = way[-1].target or start
        if node is not start or not way:
            way += self._way(node, lambda edge: edge.target is start)
        return way

    def _way(self, start: Node, is_last: Keep) -> list[Edge]:
        own, ways = {*self.edges}, {start: list[Edge]()}
        todo = [start]
        for node in todo:  # which grows
            for edge in filter(own.__contains__, node.exits):
                if is_last(edge):
                    return [*ways[node], edge]
                if edge.target is not None and edge.target not in ways:
                    ways[edge.target] = [*ways[node], edge]
                    todo.append(edge.target)
        raise AssertionError("a cycle's nodes all reach one another")


def cycles_of(graph: Graph, keep: Keep = bool) -> Iterator[Cycle]:
    """Yield the strongly connected components that have an edge, by Kosaraju's method."""
    finished: list[Node] = []
    met: set[Node] = set()
    for start in graph.nodes:
        stack = [] if start in met else [(start, iter(start.exits))]
        met.add(start)
        while stack:
            edge = next(stack[-1][1], None)
            if edge is None:
                finished.append(stack.pop()[0])
            elif edge.target is not None and edge.target not in met and keep(edge):
                met.add(edge.target)
                stack.append((edge.target, iter(edge.target.exits)))
    ages = {node: age for age, node in enumerate(graph.nodes)}
    for start in reversed(finished):
        if start not in met:
            continue
        met.remove(start)
        nodes = [start]
        for node in nodes:  # which grows
            for edge in node.entries:
                if edge.source in met and keep(edge):
                    met.remove(edge.source)
                    nodes.append(edge.source)
        own, exits = {*nodes}, [edge for node in nodes for edge in node.exits if keep(edge)]
        if inner := [edge for edge in exits if edge.target in own]:
            yield Cycle(sorted(nodes, key=ages.__getitem__), inner, len(inner) == len(exits))


def _traps(graph: Graph, keep: Keep = bool) -> Iterator[Cycle]:
    """Yield the cycles from which no move that has been thought of leads out."""
    for cycle in cycles_of(graph, keep):
        if cycle.is_closed and not any(node.pending or node.may_exit for node in cycle.nodes):
            yield cycle


def look_for_ways_out(graph: Graph) -> None:
    """Add the moves that must be tried before a cycle can be called a trap."""
    for cycle in _traps(graph, lambda edge: not edge.is_delay):
        nodes = cycle.nodes
        if any([graph.try_actors(node, node.free) for node in nodes]):  # noqa: C419
            continue
        # All who can run only spin. Those who wait meanwhile do so in earnest, and time passes.
        never_free = nodes[0].ready & ~reduce(or_, (node.free for node in nodes))
        graph.try_actors(nodes[0], never_free & -never_free)
        for node in nodes:
            while node.spins:
                graph.add_move(node.spins.pop())


def livelock(graph: Graph, is_endless: bool) -> Cycle | None:
    """Return a cycle that no run can leave. In an endless model, it must also only spin."""
    traps = (cycle for cycle in _traps(graph) if not is_endless or cycle.only_spins())
    return min(traps, key=lambda cycle: len(cycle.nodes[0].path()), default=None)


def starvation(graph: Graph, is_endless: bool) -> Cycle | None:
    """Return a fair cycle. In an endless model, some actor must also get nowhere in it."""
    if not is_endless:
        return next(_fair(cycles_of(graph)), None)
    edges = [edge for node in graph.nodes for edge in node.exits]
    for actor in sorted({actor for node in graph.nodes for actor in node.loops}):
        # To get somewhere is to go round its loop with no exit, or if it has none, to do anything.
        has_endless = any("endless" in node.loops.get(actor, ()) for node in graph.nodes)
        progress = {
            edge for edge in edges if actor in (edge.advancing if has_endless else edge.busy)
        }
        leads_to_progress = _ancestors({edge.source for edge in progress})
        for cycle in _fair(cycles_of(graph, lambda edge, out=progress: edge not in out)):  # type: ignore[misc]
            # One that has ended does not starve, nor one that only waits for the others to end.
            if cycle.nodes[0] in leads_to_progress or cycle.nodes[0].loops.get(actor):
                return cycle
    return None


def _fair(cycles: Iterator[Cycle]) -> Iterator[Cycle]:
    return (cycle for cycle in cycles if cycle.is_fair() and not cycle.nodes[0].may_exit)


def _ancestors(nodes: set[Node]) -> set[Node]:
    todo = [*nodes]
    for node in todo:  # which grows
        new = {edge.source for edge in node.entries} - nodes
        nodes |= new
        todo += new
    return nodes
