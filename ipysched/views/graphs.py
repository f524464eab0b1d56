"""Lays out a small directed graph, in inches: a cycle as a ring, and the rest in layers."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from math import cos, pi, sin
from typing import Generic, TypeVar

Node = TypeVar("Node")
Point = tuple[float, float]

ROW = 0.55  # inches from one node of a layer to the next
WIDEST = 9  # inches
BENDS = (0, 0.2, -0.2, 0.35, -0.35, 0.5, -0.5)  # that an edge tries in turn, as matplotlib's `rad`
CLEARANCE = 0.22  # inches from the middle line of a node to an edge that passes it


class Graph(Generic[Node]):
    def __init__(self) -> None:
        self.after: dict[Node, dict[Node, str]] = {}  # by node, each edge's end and its words

    def link(self, start: Node, end: Node, words: str) -> None:
        self.after.setdefault(start, {})[end] = words
        self.after.setdefault(end, {})

    def only(self, nodes: list[Node]) -> "Graph[Node]":
        part, kept = Graph[Node](), set(nodes)
        part.after = {
            n: {e: words for e, words in self.after[n].items() if e in kept} for n in nodes
        }
        return part

    def before(self) -> dict[Node, list[Node]]:
        starts: dict[Node, list[Node]] = {node: [] for node in self.after}
        for start, ends in self.after.items():
            for end in ends:
                starts[end].append(start)
        return starts

    def cycle(self) -> list[Node]:
        """Return one cycle, in the direction of its edges and from its oldest node; or []."""
        try:
            TopologicalSorter(self.after).prepare()
        except CycleError as error:
            nodes: list[Node] = error.args[1][:0:-1]
            members = set(nodes)
            first = nodes.index(next(node for node in self.after if node in members))
            return nodes[first:] + nodes[:first]
        return []

    def reach(self, start: Node) -> set[Node]:
        """Return the nodes that can be reached from one, by at least one edge."""
        found, todo = set[Node](), [start]
        while todo:
            new = self.after[todo.pop()].keys() - found
            found |= new
            todo += new
        return found

    def outwards(self, starts: list[Node], before: dict[Node, list[Node]]) -> dict[Node, Node]:
        """Return all that are linked to some nodes, nearest first, each with its way back."""
        way, todo = {start: start for start in starts}, [*starts]
        for node in todo:  # which grows
            for other in (*self.after[node], *before[node]):
                if other not in way:
                    way[other] = node
                    todo.append(other)
        return way

    def parts(self) -> "list[Graph[Node]]":
        """Return the parts that no edge joins."""
        before, done, parts = self.before(), set[Node](), []
        age = {node: number for number, node in enumerate(self.after)}
        for node in self.after:
            if node not in done:
                linked = self.outwards([node], before)
                done.update(linked)
                parts.append(self.only(sorted(linked, key=age.__getitem__)))
        return parts


def layout(graph: Graph[Node], gap: float) -> dict[Node, Point]:
    """Place a graph's parts one under another. `gap` is the room for a node and an edge's words."""
    places: dict[Node, Point] = {}
    top = 0.0
    for part in graph.parts():
        cycle = part.cycle()
        own = _in_rings(part, cycle, gap) if cycle else _in_layers(part, gap)
        xs, ys = zip(*own.values(), strict=True)
        middle = (min(xs) + max(xs)) / 2
        places |= {node: (x - middle, y - min(ys) + top) for node, (x, y) in own.items()}
        top += max(ys) - min(ys) + ROW * 1.2
    return places


def along(start: Point, end: Point, bend: float, share: float) -> Point:
    """Return the point that is some share of the way along an edge."""
    (x0, y0), (x1, y1), aside = start, end, 2 * bend * share * (1 - share)
    return x0 + share * (x1 - x0) - aside * (y1 - y0), y0 + share * (y1 - y0) + aside * (x1 - x0)


def bend_round(start: Point, end: Point, widths: dict[Point, float]) -> float:
    """Return the least bend with which an edge misses the other nodes, or else the most of them."""

    def crossed(bend: float) -> int:
        points = [along(start, end, bend, step / 40) for step in range(40)]
        return sum(
            any(abs(x - at[0]) < width / 2 and abs(y - at[1]) < CLEARANCE for x, y in points)
            for at, width in widths.items()
            if at not in (start, end)
        )

    return min(BENDS, key=crossed) if crossed(0) else 0


def _in_layers(graph: Graph[Node], gap: float) -> dict[Node, Point]:
    """Edges point to the right. A chain that would be too wide turns back, on the next row."""
    depth: dict[Node, int] = {}
    for node in TopologicalSorter(graph.after).static_order():
        depth[node] = 1 + max((depth[end] for end in graph.after[node]), default=-1)
    layers = defaultdict(list)
    for node in graph.after:
        layers[depth[node]].append(node)
    across: dict[Node, float] = {}
    for _, layer in sorted(layers.items()):
        layer.sort(key=lambda node: min(map(across.__getitem__, graph.after[node]), default=0))
        across |= {node: place - (len(layer) - 1) / 2 for place, node in enumerate(layer)}
    most, tall = max(2, int(WIDEST / gap)), (max(map(len, layers.values())) + 0.5) * ROW
    places = {}
    for node, y in across.items():
        row, column = divmod(len(layers) - 1 - depth[node], most)
        places[node] = (most - 1 - column if row % 2 else column) * gap, row * tall + y * ROW
    return places


def _in_rings(graph: Graph[Node], cycle: list[Node], gap: float) -> dict[Node, Point]:
    """The cycle goes clockwise from the top. Each other node lies outside the one that it meets."""
    way = graph.outwards(cycle, graph.before())
    children = defaultdict(list)
    for node, inner in way.items():
        if node != inner:
            children[inner].append(node)
    share = 2 * pi / len(cycle)
    # Of each node: its angle, the angle that its children may spread over, and its ring.
    polar = {node: (number * share, min(share, pi * 0.7), 0) for number, node in enumerate(cycle)}
    for node in way:
        angle, spread, ring = polar[node]
        for number, child in enumerate(children[node]):
            part = spread / len(children[node])
            polar[child] = angle - spread / 2 + (number + 0.5) * part, part, ring + 1
    wide, high = gap * max(0.8, len(cycle) / 5.8), max(0.8, len(cycle) / 6)
    return {
        node: ((wide + ring * gap) * sin(angle), -(high + ring * 0.9) * cos(angle))
        for node, (angle, _, ring) in polar.items()
    }
