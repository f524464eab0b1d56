"""What the front end tells the kernel about the cells that it sends.

JupyterLab and Notebook give each cell an id, and list the cells that were deleted. They do not
announce Run All, but they send its cells together: in order, without waiting for a reply.
VS Code and Colab give ids too, but list no deletions, and may send one cell at a time.
"""

import re
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

TOGETHER = 0.1  # seconds; Run All sends a cell every few milliseconds, and no person is that quick
_LOADS = re.compile(r"^\s*%load_ext\s+ipysched\s*(#.*)?$", re.M)
_IMPORTS = re.compile(r"^\s*(%reload_ext|from|import)\s+ipysched\b", re.M)


def loads_extension(text: str) -> bool:
    return bool(_LOADS.search(text))


@dataclass(frozen=True)
class Request:
    """A cell that the kernel was asked to run. A terminal gives only its text."""

    text: str = ""
    id: str | None = None
    cell: str | None = None
    deleted: frozenset[str] = frozenset()
    sender: str | None = None
    date: float | None = None  # by the sender's clock
    stops_on_error: bool = True

    @classmethod
    def of(cls, shell: Any, text: str) -> "Request":
        """Read the request that the shell is running."""
        message = getattr(shell, "parent_header", None) or {}
        header, metadata = message.get("header", {}), message.get("metadata") or {}
        if header.get("msg_type") != "execute_request":
            return cls(text)
        date = header.get("date")
        cell = metadata.get("cellId") or (metadata.get("colab") or {}).get("cell_id")
        return cls(
            text,
            header.get("msg_id"),
            cell,
            frozenset(metadata.get("deletedCells") or ()),
            header.get("session"),
            date.timestamp() if isinstance(date, datetime) else None,
            # VS Code says False, because it keeps the queue itself. An error stops that too.
            message["content"].get("stop_on_error", True) or str(cell).startswith("vscode-"),
        )


class FrontEnd:
    """Follows the requests, and knows which were sent together.

    Cells that come together are a Run All if the notebook's opening cell is among them, and else
    only a selection. That is the cell with `%load_ext`, or the one that imported ipysched before
    anything was defined. Where there is no such cell, nothing tells the two apart.
    """

    def __init__(self) -> None:
        self.request = Request()  # the one that is running, or else the last
        self.together: list[Request] = []  # it, and those before it that it was sent with
        self.deleted: frozenset[str] = frozenset()  # the cells that it is the first to report
        self.opening: str | None = None
        self.is_new_page = False  # the request is the first from a page that has been loaded again
        self._pages: set[str | None] = set()  # the senders of cells so far
        self._lead = 0.0  # of our clock over the sender's; never less than it truly is
        self._ended = 0.0

    def begin(self, request: Request, nothing_defined: bool) -> None:
        last, self.request = self.request, request
        overlaps = soon = False
        if request.date is not None:
            lead = time.monotonic() - request.date
            if last.date is None or request.sender != last.sender:
                self._lead = lead
            else:
                self._lead = min(self._lead, lead)
                overlaps = request.date + self._lead < self._ended
                soon = abs(request.date - last.date) < TOGETHER
        again = request.cell is not None and request.cell in self.cells
        self.together = [*self.together, request] if overlaps and soon and not again else [request]
        # The list is repeated until a reply comes, also where a cell was cut and has been pasted.
        self.deleted = request.deleted - last.deleted if overlaps else request.deleted
        self.is_new_page = request.cell is not None and request.sender not in self._pages
        if self.is_new_page:
            self._pages.add(request.sender)
        self._follow_opening(request, nothing_defined)

    def _follow_opening(self, request: Request, nothing_defined: bool) -> None:
        if self.opening in self.deleted:
            self.opening = None
        if self.opening in (None, request.cell):
            imports = _IMPORTS.search(request.text) and not request.text.lstrip().startswith("%%")
            first = nothing_defined or self.opening is not None
            opens = loads_extension(request.text) or (imports and first)
            self.opening = request.cell if opens else None

    @property
    def cells(self) -> set[str | None]:
        return {each.cell for each in self.together}

    @property
    def is_first(self) -> bool:
        """True if the running cell is the one that loads the magics, so that none is above it."""
        opens = self.opening is not None and self.cells == {self.opening}
        return opens and loads_extension(self.request.text)

    @property
    def from_the_top(self) -> bool:
        """True if the cells that have come together begin where the notebook does."""
        if any(loads_extension(each.text) for each in self.together):
            return True
        return self.request.cell is not None and self.opening in {None, *self.cells}

    def end(self, nothing_defined: bool) -> None:
        """Hold the reply back for a moment, where it matters whether another cell is on its way.

        A quick cell could otherwise be over before a busy browser has sent the next.
        """
        request = self.request
        matters = self.from_the_top and (self.opening is not None or not nothing_defined)
        if request.cell is not None and request.date is not None and (matters or request.deleted):
            time.sleep(max(0.0, request.date + self._lead + TOGETHER - time.monotonic()))
        self._ended = time.monotonic()
