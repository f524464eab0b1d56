"""A real IPython kernel, driven as a notebook drives it."""

import re
import sys
from ast import literal_eval
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from queue import Empty

import IPython
import pytest
from jupyter_client import KernelManager

TIMEOUT = 120  # seconds; only a hang takes this long
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

# Colab's IPython 7 shows no exception's notes, words tracebacks in its own way, and does not show a
# completer the whole line.
needs_ipython_8 = pytest.mark.skipif(IPython.version_info < (8,), reason="needs IPython 8")


@dataclass
class Cell:
    """What one cell gave. `shown` has a MIME bundle for each result and display."""

    id: str
    reply: dict = field(default_factory=dict)
    stdout: str = ""
    stderr: str = ""
    traceback: str = ""
    shown: list = field(default_factory=list)
    updates: list = field(default_factory=list)  # bundles that replaced shown ones
    idle: bool = False

    @property
    def ok(self):
        return self.reply["status"] == "ok"

    @property
    def text(self):
        """The plain text of what it showed."""
        return "\n".join(filter(None, (bundle.get("text/plain") for bundle in self.shown)))

    @property
    def error(self):
        """All that the reader sees of a failure. A usage error goes to stderr."""
        return self.stderr + self.traceback


class Kernel:
    """Use it in a `with` block. Each output is filed under the cell that it names as its parent."""

    def __init__(self, name="python3", options=(), **launch):
        self.manager = KernelManager(kernel_name=name)
        self.manager.kernel_spec.argv[0] = sys.executable
        options = ["--HistoryManager.enabled=False", *options]
        self.manager.start_kernel(extra_arguments=options, **launch)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(TIMEOUT)
        self.cells = {}
        self.displays = {}  # by its id, the cell that shows each

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def start(
        self,
        code,
        cell_id=None,
        allow_stdin=False,
        deleted=(),
        stop_on_error=False,
        date=None,
        metadata=None,
    ):
        """Send a cell, and return at once. JupyterLab gives a `cell_id`, and nbval does not.

        Another front end's requests have other `metadata`.
        The magics tell Run All by the `date` of each cell, which is by default the present.
        """
        content = {"code": code, "silent": False, "allow_stdin": allow_stdin}
        metadata = metadata or ({"cellId": cell_id, "deletedCells": [*deleted]} if cell_id else {})
        message = self.client.session.msg(
            "execute_request", content | {"stop_on_error": stop_on_error}, metadata=metadata
        )
        message["header"]["date"] = date or message["header"]["date"]
        self.client.shell_channel.send(message)
        cell = self.cells[message["msg_id"]] = Cell(message["msg_id"])
        return cell

    def start_all(self, cells, deleted=()):
        """Send the cells of a dict, by id, as JupyterLab's Run All does."""
        date = datetime.now(UTC)  # one for all, however long a busy machine takes to send them
        return [
            self.start(code, cell_id, deleted=deleted, stop_on_error=True, date=date)
            for cell_id, code in cells.items()
        ]

    def run_all(self, cells, deleted=()):
        """Do as `start_all` does with cells that must succeed, and wait for them."""
        ran = [*map(self.finish, self.start_all(cells, deleted))]
        assert all(cell.ok for cell in ran), "".join(cell.error for cell in ran)
        return ran

    def _next_output(self):
        for _ in range(TIMEOUT):
            with suppress(Empty):
                return self.client.get_iopub_msg(timeout=1)
            assert self.manager.is_alive(), "the kernel has died"
        raise TimeoutError("the kernel does not answer")

    def wait_until(self, condition):
        """File outputs until `condition()` holds."""
        while not condition():
            message = self._next_output()
            cell = self.cells.get(message["parent_header"].get("msg_id"), Cell(""))
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                text = getattr(cell, content["name"]) + _COLOUR.sub("", content["text"])
                setattr(cell, content["name"], text)
            elif kind in ("execute_result", "display_data"):
                cell.shown.append(content["data"])
                self.displays[content.get("transient", {}).get("display_id")] = cell
            elif kind == "update_display_data":
                self.displays[content["transient"]["display_id"]].updates.append(content["data"])
            elif kind == "error":
                cell.traceback += _COLOUR.sub("", "\n".join(content["traceback"]))
            elif kind == "status":
                cell.idle = content["execution_state"] == "idle"

    def finish(self, cell):
        """Wait for the end of a cell that was started."""
        self.wait_until(lambda: cell.idle)
        while not cell.reply:
            message = self.client.get_shell_msg(timeout=TIMEOUT)
            self.cells.get(message["parent_header"]["msg_id"], Cell("")).reply = message["content"]
        return cell

    def attempt(self, code, cell_id=None):
        """Run a cell that may fail."""
        return self.finish(self.start(code, cell_id))

    def run(self, code, cell_id=None):
        """Run a cell that must succeed."""
        cell = self.attempt(code, cell_id)
        assert cell.ok, cell.error
        return cell

    def value(self, expression):
        """Return the value of an expression whose `repr` is a literal."""
        return literal_eval(self.run(f"print(repr(({expression})))").stdout)

    def interrupt(self):
        self.manager.interrupt_kernel()

    def complete(self, code):
        """Return some code as each thing that Tab offers would complete it."""
        reply = self.client.complete(code, reply=True, timeout=TIMEOUT)["content"]
        return [code[: reply["cursor_start"]] + match for match in reply["matches"]]
