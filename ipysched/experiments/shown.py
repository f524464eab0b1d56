"""How a result shows in a notebook."""

from __future__ import annotations

from typing import Any


class Shown:
    """A result that has a text and may have a view: a picture or a dashboard."""

    def _view(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the view's data and metadata, by MIME type."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = self._view()
        return {**data, "text/plain": repr(self)}, metadata

    def _ipython_display_(self) -> None:
        # A front end shows one type of a bundle, and the text holds figures and a token to copy.
        from IPython.display import display

        show: Any = display
        show({"text/plain": repr(self)}, raw=True)
        data, metadata = self._view()
        if data:
            show(data, metadata=metadata, raw=True)
