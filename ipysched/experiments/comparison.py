"""A comparison as it shows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .report import report
from .results import Results
from .shown import Shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Results, Shown):
    """The result of `compare`. Each `…_ci` is the half-width of a 95% interval over the seeds."""

    def plot(self, *figures: str) -> Figure:
        """Draw the named figures with their intervals. With none named, draw what a cell shows."""
        from .pictures import picture

        return picture(self, figures)

    def __repr__(self) -> str:
        return report(self)

    def _view(self) -> dict[str, Any]:
        from .pictures import bundle, picture

        return bundle(lambda: picture(self, ())) if self.sound else {}
