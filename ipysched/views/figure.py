"""What all still pictures share: the figure, the look of its axes, and users' names as labels."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import ScalarFormatter
from numpy import asarray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from .palette import ON_WHITE, Palette

FONT = 9  # points
WIDTH = 8.0  # inches
AS_TYPED: Mapping[str, Any] = {"parse_math": False, "usetex": False}  # "$" is only a dollar sign

Entries = list[tuple[Artist, str]]  # of a legend
Size = tuple[float, float]  # the inches that a picture would like to have


class Picture(Figure):
    """A figure that pyplot does not know of, so a notebook shows it once and can then free it."""

    def _repr_png_(self) -> bytes:
        canvas = FigureCanvasAgg(self)
        canvas.draw()  # type: ignore[no-untyped-call]
        pixels = Image.fromarray(asarray(canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
        # A chart has few colours, and a palette makes its file a third of the size.
        small, png = pixels.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE), BytesIO()
        # That averages near colours, but the background must still match the page.
        colours, corner = small.getpalette() or [], 3 * int(asarray(small)[0, 0])
        colours[corner : corner + 3] = asarray(pixels)[0, 0, :3].tolist()
        small.putpalette(colours)
        notes = PngInfo()
        if min(colours[corner : corner + 3]) == 255:
            notes.add_text(*ON_WHITE)
        small.save(png, "png", pnginfo=notes)
        return png.getvalue()


@contextmanager
def unasked() -> Iterator[None]:
    """Draw a cell's picture: in the default style, and with no complaint of a missing letter."""
    with matplotlib.style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Glyph|Matplotlib currently does not support) ")
        yield


def one_of(value: object, choices: Iterable[str], what: str) -> str:
    """Return the choice that a user typed, in whatever letter case."""
    if (typed := str(value).strip().lower()) not in choices:
        raise ValueError(f"there is no {what} {value!r}: use one of {', '.join(choices)}")
    return typed


def printable(text: str) -> str:
    """Return text with a space for each control character, which no font has and SVG forbids."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def label(name: str, most: int = 24) -> str:
    """Return a name on one line. A long one loses its middle: names often differ at the end."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most - 9]}…{name[-8:]}"


def dress(ax: Axes, palette: Palette, across: str, up: str = "") -> None:
    """Give axes the quiet look of the dashboard."""
    ax.set_facecolor(palette.background)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(palette.muted)
    ax.tick_params("x", colors=palette.muted, labelsize=FONT, length=3)
    ax.tick_params("y", colors=palette.muted if up else palette.text, labelsize=FONT, length=0)
    ax.grid(axis="y" if up else "x", color=palette.grid, linewidth=0.8)
    for axis in ax.xaxis, ax.yaxis:
        # A factor or an offset in the corner is easily missed, and the legend would cover it.
        if isinstance(numbers := axis.get_major_formatter(), ScalarFormatter):
            numbers.set_useOffset(False)
            numbers.set_powerlimits((-10, 15))
    ax.set_axisbelow(True)
    ax.set_xlabel(across, color=palette.muted, fontsize=FONT)
    ax.set_ylabel(up, color=palette.muted, fontsize=FONT)


def key(ax: Axes, palette: Palette, entries: Entries, columns: int, empty: str = "") -> None:
    """Add a legend above the axes. With no entries, say `empty` inside them instead."""
    if not entries:
        if empty:
            say_empty(ax, palette, empty)
        return
    legend = ax.legend(
        [handle for handle, _ in entries],
        ["?"] * len(entries),  # matplotlib would hide a name that begins with "_"
        ncols=columns,
        frameon=False,
        fontsize=FONT,
        labelcolor=palette.text,
        handlelength=1.1,
        handletextpad=0.4,
        columnspacing=1.2,
        borderaxespad=0.1,
        loc="lower left",
        bbox_to_anchor=(0, 1),
    )
    for text, (_, words) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=words, **AS_TYPED)


def boxes(left: Any, right: Any, low: Any, high: Any) -> PolyCollection:
    """Return rectangles, given a column for each of their sides."""
    corners = asarray([(left, low), (right, low), (right, high), (left, high)]).transpose(2, 0, 1)
    return PolyCollection([*corners])


def tag(
    ax: Axes,
    palette: Palette,
    at: tuple[float, float],
    name: str,
    colour: str,
    rounded: bool = True,
) -> Text:
    """Write a name in a box that is tinted with a colour."""
    tint = 0.14 * asarray(to_rgb(colour)) + 0.86 * asarray(to_rgb(palette.background))
    shape = "round,pad=0.5,rounding_size=0.9" if rounded else "square,pad=0.45"
    box = {"boxstyle": shape, "facecolor": tint, "edgecolor": colour, "linewidth": 1.1}
    return ax.text(
        *at, name, color=palette.text, fontsize=FONT + 1, ha="center", va="center", bbox=box,
        zorder=5, **AS_TYPED,
    )  # fmt: skip


def say_empty(ax: Axes, palette: Palette, words: str) -> None:
    ax.set(xticks=[], yticks=[])
    ax.text(0.5, 0.5, words, color=palette.muted, ha="center", va="center", transform=ax.transAxes)
