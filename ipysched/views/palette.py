"""The colours of every view, as "#rrggbb". This module imports nothing heavy.

The hues come from Okabe and Ito's set and Paul Tol's, which readers with any of the common kinds of
colour blindness can tell apart. The states differ in lightness too, so they survive grey print.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Palette:
    """`dataclasses.asdict` gives it to a page as JSON."""

    background: str
    text: str
    muted: str  # axes and secondary text
    grid: str
    alert: str  # drops, failures and findings
    states: dict[str, str]  # by the names in `analysis.spans.STATES`
    bands: tuple[str, ...]  # by priority
    kinds: tuple[str, ...]  # for message kinds or any other series, in turn

    def kind(self, number: int) -> str:
        """Return the colour of the nth kind. They repeat when they run out."""
        return self.kinds[number % len(self.kinds)]


def _colours(text: str) -> tuple[str, ...]:
    return tuple(f"#{code}" for code in text.split())


LIGHT = Palette(
    background="#ffffff",
    text="#1f2430",
    muted="#5f6775",
    grid="#e6e8ec",
    alert="#b3261e",
    states={
        "running": "#0072b2",
        "ready": "#f2b63c",
        "blocked": "#d55e00",
        "asleep": "#b9c6d6",
        "parked": "#6b6b6b",
        "idle": "#eceef2",
        "not arrived": "#ffffff",
        "ended": "#ffffff",
    },
    bands=_colours("0072b2 d55e00 009e73 882255 56b4e9 e69f00 332288 cc79a7"),
    # None of these is near "ready" or "blocked": a handler is drawn in its kind's colour.
    kinds=_colours("0072b2 44aa99 882255 88ccee 332288 117733 cc79a7 222222"),
)

DARK = Palette(
    background="#16181d",
    text="#e8eaee",
    muted="#a3abb8",
    grid="#30343d",
    alert="#ff8a80",
    states={
        "running": "#56b4e9",
        "ready": "#f0d25a",
        "blocked": "#d55e00",
        "asleep": "#4d5b70",
        "parked": "#9a9a9a",
        "idle": "#262a32",
        "not arrived": "#16181d",
        "ended": "#16181d",
    },
    bands=_colours("56b4e9 f07c2a 2fbf94 cc6699 c5e6fa f0d25a 8a7cf0 f2c4dc"),
    kinds=_colours("56b4e9 2a9d8a cc6699 c5e6fa 7b6be0 8fd694 f2c4dc ffffff"),
)

THEMES = {"light": LIGHT, "dark": DARK}

# A kernel cannot know its reader's theme. So a picture on white has this note at a fixed place in
# its PNG. A rule of style finds the note, as base64, and darkens the picture on a dark page.
ON_WHITE = "Title", " ipysched on white"
DARKEN = (
    'body[data-jp-theme-light="false"] img[src*="aXB5c2NoZWQgb24gd2hp"]'
    "{filter:invert(.93) hue-rotate(180deg)}"
)
