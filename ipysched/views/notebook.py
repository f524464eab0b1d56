"""The kernel that this code runs in, if any, and what a run shows there."""

import sys
from base64 import b64encode
from typing import Any

from .protocols import RunLike

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
MOST_WORDS = 12_000_000  # of a trace that a browser is asked to hold: about ten million events


def kernel() -> Any:
    """Return the Jupyter kernel; None in a script or a terminal."""
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def view_of(widget: Any) -> dict[str, Any]:
    """Return the bundle that shows a widget. It has no text, so strict nbval passes over it."""
    return {WIDGET_VIEW: {"version_major": 2, "version_minor": 1, "model_id": widget.model_id}}


def size_of(run: RunLike) -> int:
    """Return the length of a trace, in words."""
    return sum(map(len, run.trace.words)) // 8


def bundle_of(run: RunLike) -> dict[str, Any]:
    """Return the dashboard, a picture for readers with no kernel, and text for all the rest."""
    bundle = {"text/plain": repr(run)}
    if kernel() is None or not run.trace.recorded:
        return bundle
    from .dashboard.widget import Dashboard
    from .plots import still

    if size_of(run) <= MOST_WORDS:
        # First, so that the browser loads it while the picture is drawn.
        bundle |= view_of(Dashboard(run, output=True))
    return bundle | {"image/png": b64encode(still(run.history)).decode()}
