"""A sequence diagram: each message, from when it was sent to when it was handled or lost."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..analysis.facts.arrays import where
from ..analysis.facts.history import History
from ..analysis.facts.messages import OUTCOMES, messages, origins
from .figure import AS_TYPED, FONT, WIDTH, Entries, Size, boxes, dress, key, label, say_empty, tag
from .lanes import lanes_of
from .palette import LIGHT, Palette
from .ruler import Window, time_title, time_window

MOST_MESSAGES, MOST_PARTIES = 40, 8
ROW, COLUMN = 0.27, 1.5  # inches, at least
LETTER = 0.068  # inches
_TAKEN = "handled", "failed", "in progress", "received"
_ON_ITS_WAY = "queued", "buffered", "waiting", "received"  # the last, until `receive` returns


class _Arrow(NamedTuple):
    sender: str
    receiver: str | None  # None if it has none yet
    text: str
    fate: str  # "taken", "on its way" or "lost"
    sent: int  # these three are events
    arrived: int  # or was lost; the same as `sent` for one that is on its way
    handled: int  # when its handler ended; the same as `arrived` if it has none


def _arrows(
    history: History, between: Window, names: Iterable[str] | None
) -> tuple[list[_Arrow], int, list[str]]:
    """Return the first of the messages that are asked for, how many those are, and the parties."""
    sent, (left, right) = messages(history), time_window(history, between)
    starts = origins(history, sent.sent)
    rows = where((history.time[starts] >= left) & (history.time[starts] <= right))
    rows = rows[np.argsort(starts[rows], kind="stable")]
    asked = None if names is None else lanes_of(history, names, MOST_PARTIES)
    if asked is not None:
        named = asked.of >= 0
        rows = rows[named[sent.sender[rows]] | named[sent.receiver[rows]]]
    first = rows[:MOST_MESSAGES]
    involved = np.union1d(sent.sender[first], sent.receiver[first])
    lanes = lanes_of(history, most=len(history.names) if len(involved) <= MOST_PARTIES else 1)

    def party(actor: int) -> str:
        lane = lanes.of[actor]
        return lanes.names[lane] + lanes.count(lane) if lane >= 0 else "outside"

    arrows, parties = list[_Arrow](), dict[str, None]()
    for row in first.tolist():
        sender = party(sent.sender[row])
        receiver = party(sent.receiver[row]) if sent.receiver[row] else None
        joined = parties | dict.fromkeys(filter(None, (sender, receiver)))
        if len(joined) > MOST_PARTIES + 1:
            break
        parties = joined
        arrows.append(_Arrow(sender, receiver, *_story(history, row, int(starts[row]))))
    order = [] if asked is None else [*map(party, asked.first)]
    return arrows, len(rows), [*dict.fromkeys([*filter(parties.__contains__, order), *parties])]


def _story(history: History, row: int, start: int) -> tuple[str, str, int, int, int]:
    """Return the text, fate and events of an `_Arrow`."""
    sent = messages(history)
    posted, outcome, route = int(sent.sent[row]), OUTCOMES[sent.outcome[row]], sent.route[row]
    text = history.events.notes.text(posted)
    if route < 0:
        text = f"{label(history.resource_names[sent.via[row]], 16)}: {text or '…'}"
    text = label(text or history.route_kind[route], 44)
    arrived = int(sent.started[row] if route >= 0 else sent.finished[row])
    if outcome in _TAKEN and arrived < history.end:
        return text, "taken", start, arrived, int(sent.finished[row])
    if outcome in _ON_ITS_WAY:
        return text, "on its way", start, start, start
    lost = arrived if arrived < history.end else posted
    return f"{text} ({outcome})", "lost", start, lost, lost


def _rows(history: History, arrows: list[_Arrow]) -> dict[int, float]:
    """Return how far down each event is drawn. Only their order counts, and a text needs a row."""
    sends = {arrow.sent: arrow for arrow in arrows}
    events = sorted({event for arrow in arrows for event in arrow[-3:]})
    rows, y, before = {}, 0.0, -1
    for event in events:
        at_once = before in sends and sends[before].arrived == event
        if event in sends:
            y += 1
        elif history.time[event] > history.time[before]:
            y += 0.6
        elif not at_once or sends[before].sender == sends[before].receiver:
            y += 0.3
        rows[event], before = y, event
    return rows


def draw_sequence(
    ax: Axes,
    history: History,
    palette: Palette = LIGHT,
    *,
    between: Window = None,
    names: Iterable[str] | None = None,
    legend: bool = True,
) -> Size:
    """Draw a lifeline for each party, at x = 0, 1, …. Time runs down, and is not to scale."""
    arrows, total, parties = _arrows(history, between, names)
    cut = f"The first {len(arrows)} of {total:,} messages:\nchoose with between= or names="
    dress(ax, palette, cut * (len(arrows) < total), time_title(history))
    ax.grid(False)
    ax.spines["bottom"].set_visible(False)
    if not arrows:
        say_empty(ax, palette, "no message was sent" + " then" * (between is not None))
        return WIDTH, 2
    rows = _rows(history, arrows)
    bottom = max(rows.values()) + 0.8
    for x, name in enumerate(parties):
        ax.plot([x, x], [-0.4, bottom], color=palette.muted, linewidth=0.7, zorder=1)
        tag(ax, palette, (x, -0.5), label(name, 18), palette.states["running"])
    ends = [_draw_arrow(ax, palette, arrow, parties, rows) for arrow in arrows]

    first_at = {float(history.time[event]): y for event, y in reversed(rows.items())}
    ax.set_yticks([*first_at.values()], _rounded([*first_at]))
    ax.set(xticks=[], xlim=(-0.5, max(len(parties) - 0.5, *ends)), ylim=(bottom, -1.2))
    if legend and (entries := _key(palette, {arrow.fate for arrow in arrows})):
        key(ax, palette, entries, 3)
    longest = max(len(arrow.text) for arrow in arrows)
    column = min(max(COLUMN, longest * LETTER + 0.3), 13 / len(parties))
    return 0.8 + column * max(2, np.ptp(ax.get_xlim())), 1 + ROW * (bottom + 1.2)


def _rounded(times: list[float]) -> list[str]:
    """Return times with as few decimals as tell them apart."""
    digits = next((n for n in range(2, 9) if len({round(t, n) for t in times}) == len(times)), 9)
    return [f"{time:.{digits}f}".rstrip("0").rstrip(".") for time in times]


def _draw_arrow(
    ax: Axes, palette: Palette, arrow: _Arrow, parties: list[str], rows: dict[int, float]
) -> float:
    """Return how far to the right it reaches, with its text."""
    x, y, end = parties.index(arrow.sender), rows[arrow.sent], rows[arrow.arrived]
    to = x if arrow.receiver is None else parties.index(arrow.receiver)
    is_last = x == len(parties) - 1 and x > 0 and arrow.receiver is None
    side = -1 if to < x or is_last else 1
    colour = {"taken": palette.text, "lost": palette.alert}.get(arrow.fate, palette.muted)
    if arrow.fate == "taken":
        look: dict[str, Any] = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 2, "linewidth": 0.9}
        if to == x:
            look["connectionstyle"] = "arc,angleA=0,angleB=0,armA=30,armB=30,rad=4"
        ax.annotate("", (to, end), (x, y), arrowprops={"color": colour, **look}, zorder=3)
        if arrow.handled > arrow.arrived:
            bar = boxes([to - 0.03], [to + 0.03], [end], [rows[arrow.handled]])
            bar.set(facecolor=palette.states["running"], edgecolor=palette.background, zorder=2)
            ax.add_collection(bar, autolim=False)
    else:
        short = x + side * 0.7 if to == x else to - side * 0.15
        ax.plot([x, short], [y, end], **_look(palette, arrow.fate), markevery=[1], zorder=3)
    ax.annotate(
        arrow.text, (x, y), (side * 6, 2), textcoords="offset points", color=colour,
        ha="left" if side > 0 else "right", va="bottom", fontsize=FONT, zorder=4,
        bbox={"facecolor": palette.background, "linewidth": 0, "pad": 0.5, "alpha": 0.85},
        **AS_TYPED,
    )  # fmt: skip
    return x + (side > 0)


def _look(palette: Palette, fate: str) -> dict[str, Any]:
    if fate == "lost":
        return {"color": palette.alert, "linewidth": 0.9, "marker": "x", "markeredgewidth": 1.6}
    hollow = {"marker": "o", "markersize": 5, "markerfacecolor": palette.background}
    return {"color": palette.muted, "linewidth": 0.9, "linestyle": "--", **hollow}


def _key(palette: Palette, fates: set[str]) -> Entries:
    words = {"lost": "lost or turned away", "on its way": "not taken yet"}
    return [
        (Line2D([], [], **_look(palette, fate)), words[fate]) for fate in words if fate in fates
    ]
