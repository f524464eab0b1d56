"""How a result shows in a notebook."""

from typing import Any

from ..views.notebook import kernel


class Shown:
    """A result that has a text and may have a view: a picture or a dashboard."""

    def _view(self) -> object:
        """Return a MIME bundle, something that IPython can display, or None."""
        raise NotImplementedError

    def _ipython_display_(self) -> None:
        # A front end shows one type of a bundle, and the text holds figures and a token to copy.
        from IPython.display import display

        show: Any = display
        show({"text/plain": repr(self)}, raw=True)
        if kernel() is not None and (view := self._view()):
            show(view, raw=isinstance(view, dict))
