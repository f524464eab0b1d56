"""What a cell shows of a run: the dashboard, then a picture, then the summary.

They are three outputs, because a front end shows one type of a bundle, and prefers a widget even
when its kernel has gone. The style that comes with the summary shows either the dashboard, where
it works, or else the other two. A viewer that drops styles runs no widgets either.
"""

from base64 import b64encode
from html import escape
from typing import Any

from .notebook import Output
from .source import Recording

_BLANK = {"text/plain": ""}  # with no type that it can show, nbconvert would warn
# nbval compares this text, so a change to it outdates every stored notebook.
_WIDGET = ".jp-OutputArea-child:has(+*+* .ipysched-summary)"
_STYLE = (
    f"<style>{_WIDGET}:has(.lm-Panel.jp-OutputArea-output):not(:has(.ips-root)),"
    f"{_WIDGET}:has(.ips-root)+*,{_WIDGET}:has(.ips-root)+*+*{{display:none}}</style>"
)


def _picture_of(run: Recording) -> dict[str, Any]:
    if not run.trace.recorded:
        return _BLANK
    from .plots import still

    return {"image/png": b64encode(still(run.history)).decode()}


def _summary_of(run: Recording) -> dict[str, Any]:
    text = repr(run)
    page = f'<pre class="ipysched-summary">{escape(text, quote=False)}</pre>\n{_STYLE}'
    return {"text/plain": text, "text/html": page}


class Outputs:
    """Shows a run under the running cell. `view` is the dashboard's bundle, or empty."""

    def __init__(self, run: Recording, view: dict[str, Any]) -> None:
        Output().show(view | _BLANK)  # first, so that it loads while the picture is drawn
        self.picture, self.summary = Output(), Output()
        self.update(run)

    def update(self, run: Recording) -> None:
        """Show the picture and the summary, in place of those of a shorter run."""
        self.picture.show(_picture_of(run))
        self.summary.show(_summary_of(run))
