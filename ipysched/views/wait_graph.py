"""Who holds what and who waits for what at one step, as a resource allocation graph."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..analysis.facts.arrays import where
from ..analysis.facts.history import History
from ..analysis.facts.lookups import joined
from ..analysis.facts.spans import BLOCKED
from ..analysis.facts.waits import awaited, holds
from ..kernel.checks import count_of
from ..trace import kinds as k
from ..trace.text import clock_text
from .figure import AS_TYPED, FONT, WIDTH, Size, dress, key, label, say_empty, tag
from .graphs import Graph, along, bend_round, layout
from .lanes import lanes_of
from .palette import LIGHT, Palette

MOST_NODES, MOST_IN_RING = 36, 14
ALIKE = 4  # tasklets that wait for the same and hold the same; more are drawn as one
LETTER = 0.075  # inches
_WORDS = {k.WAIT: "waits for", k.WAIT_SEND: "sends on", k.WAIT_RECEIVE: "receives from"}


class Node(NamedTuple):
    name: str
    is_actor: bool


def wait_graph(history: History, event: int) -> Graph[Node]:
    """Return the graph just before an event."""
    spans, held, graph = history.spans, holds(history), Graph[Node]()

    def actor(number: int) -> Node:
        return Node(history.names[number], True)

    def resource(number: int) -> Node:
        return Node(history.resource_names[number], False)

    for span in where((spans.state == BLOCKED) & (spans.begin < event) & (spans.finish >= event)):
        if other := joined(history, span):
            graph.link(actor(spans.actor[span]), actor(other), "joins")
        for number, side in awaited(history, span):
            graph.link(actor(spans.actor[span]), resource(number), _WORDS[side])
    for row in where((held.enter < event) & (held.leave >= event)):
        graph.link(resource(held.resource[row]), actor(held.actor[row]), "held by")
    return graph


def _merged(graph: Graph[Node], together: list[tuple[list[Node], Node]]) -> Graph[Node]:
    """Return a graph in which each of these lists of nodes is one node."""
    new = {node: merged for nodes, merged in together for node in nodes}
    smaller = Graph[Node]()
    for start, ends in graph.after.items():
        for end, words in ends.items():
            if start == end or new.get(start, start) != new.get(end, end):
                smaller.link(new.get(start, start), new.get(end, end), words)
    return smaller


def _readable(graph: Graph[Node]) -> Graph[Node]:
    """Draw a crowd as one node, and the far side of a long cycle as another."""
    before, crowds = graph.before(), defaultdict(list)
    for node, ends in graph.after.items():
        if node.is_actor:
            crowds[(*ends.items(),), (*before[node],)].append(node)
    together = [
        (crowd, Node(f"{label(crowd[0].name, 12)} + {len(crowd) - 1:,}", True))
        for crowd in crowds.values()
        if len(crowd) > ALIKE
    ]
    graph, together = _merged(graph, together), []
    if len(cycle := graph.cycle()) > MOST_IN_RING:
        far = cycle[MOST_IN_RING - 2 : -1]
        together.append((far, Node(f"{sum(node.is_actor for node in far):,} more", True)))
    return _merged(graph, together)


def _nearest(graph: Graph[Node]) -> Graph[Node]:
    """Keep a number of nodes that can be read: cycles first, and what is nearest to them."""
    parts = sorted(graph.parts(), key=lambda part: not part.cycle())
    kept: list[Node] = []
    for part in parts[:MOST_NODES]:
        room = MOST_NODES - len(kept)
        starts = part.cycle() or [*part.after][:1]
        if room >= max(2, len(starts)) or not kept:
            kept += [*part.outwards(starts, part.before())][:room]
    return graph.only([node for node in graph.after if node in kept])


def draw_waits(
    ax: Axes,
    history: History,
    palette: Palette = LIGHT,
    *,
    step: int | None = None,
    names: Iterable[str] | None = None,
    legend: bool = True,
) -> Size:
    """Draw the state at a step, or at the end. With `names`, draw all that those wait for."""
    first, last = history.trace.first_step, history.trace.first_step + len(history.slices)
    step = last if step is None else count_of(step, "a step")
    if not first <= step <= last:
        raise ValueError(f"there is no step {step}: this run's are {first} to {last}, its end")
    event = history.start_of(step - first)
    graph = wait_graph(history, event)
    if names is not None:
        named = {Node(name, True) for name in history.names[lanes_of(history, names).of >= 0]}
        wanted = named.union(*map(graph.reach, named & graph.after.keys()))
        wanted.update(node for node, ends in graph.after.items() if ends.keys() & named)
        graph = graph.only([node for node in graph.after if node in wanted])
    whole = _readable(graph)
    graph = _nearest(whole)
    when = f"step {step:,}, time {clock_text(history.time[event])}"
    more = len(whole.after) - len(graph.after)
    dress(ax, palette, when + f" ({more:,} more are left out: choose with names=)" * (more > 0))
    ax.set(xticks=[], yticks=[])
    ax.spines["bottom"].set_visible(False)
    if not graph.after:
        say_empty(ax, palette, "nobody holds or waits for anything: choose a step with step=")
        return WIDTH, 2

    longest = max(len(label(node.name, 20)) for node in graph.after)
    places = layout(graph, gap=longest * LETTER + 1.25)
    reach = {node: graph.reach(node) for node in graph.after}
    tags = {}
    for node, place in places.items():
        colour = palette.states["running"] if node.is_actor else palette.muted
        colour = palette.alert if node in reach[node] else colour
        tags[node] = tag(ax, palette, place, label(node.name, 20), colour, rounded=node.is_actor)
    widths = {place: len(label(node.name, 20)) * LETTER + 0.3 for node, place in places.items()}
    shown = [*places.values()]
    for start, ends in graph.after.items():
        for end, words in ends.items():
            in_cycle, goes_back = start in reach[end], start in graph.after[end]
            bend = 0.5 if goes_back else bend_round(places[start], places[end], widths)
            colour = palette.alert if in_cycle else palette.muted
            look = {
                "arrowstyle": "-|>", "color": colour, "linewidth": 1.8 if in_cycle else 1,
                "patchA": tags[start].get_bbox_patch(), "patchB": tags[end].get_bbox_patch(),
                "connectionstyle": f"arc3,rad={bend}",
            }  # fmt: skip
            ax.annotate("", places[end], places[start], arrowprops=look, zorder=6)
            # Half-way, an edge that goes round a node meets the words of that node's own edges.
            share = 0.75 if bend and not goes_back else 0.5
            middle = along(places[start], places[end], bend, share)
            shown.append(along(places[start], places[end], bend, 0.5))
            behind = {"facecolor": palette.background, "linewidth": 0, "pad": 1}
            ax.text(
                *middle, words, color=colour, fontsize=FONT - 1, ha="center", va="center",
                bbox=behind, zorder=7, **AS_TYPED,
            )  # fmt: skip

    xs, ys = zip(*shown, strict=True)
    margin = max(longest * LETTER / 2 + 0.3, 2 - (max(xs) - min(xs)) / 2)
    ax.set(xlim=(min(xs) - margin, max(xs) + margin), ylim=(max(ys) + 0.3, min(ys) - 0.3))
    if legend and any(node in reach[node] for node in reach):
        key(ax, palette, [(Line2D([], [], color=palette.alert, linewidth=1.8), "a cycle")], 1)
    return max(xs) - min(xs) + 2 * margin + 0.2, max(ys) - min(ys) + 1.2
