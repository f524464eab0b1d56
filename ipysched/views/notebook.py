"""The kernel that this code runs in, if any, and the outputs of its cells."""

import os
import sys
from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def kernel() -> Any:
    """Return the Jupyter kernel; None in a script or a terminal."""
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def request() -> dict[str, Any]:
    """Return the message that the kernel is answering, such as the running cell's."""
    return {} if kernel() is None else dict(kernel().get_parent())


def metadata_of(bundle: dict[str, Any]) -> dict[str, Any]:
    """Return what Colab needs beside a widget. anywidget has switched its manager on."""
    colab = sys.modules.get("google.colab.output")
    if colab is None or WIDGET_VIEW not in bundle:
        return {}
    return {
        WIDGET_VIEW: {"colab": {"custom_widget_manager": {"url": colab._widgets._installed_url}}}
    }


def view_of(widget: Any) -> dict[str, Any]:
    """Return the bundle that shows a widget. It has no text, so strict nbval passes over it."""
    return {WIDGET_VIEW: {"version_major": 2, "version_minor": 1, "model_id": widget.model_id}}


class Output:
    """One output of the running cell, whose content can be replaced."""

    def __init__(self) -> None:
        self.transient = {"display_id": os.urandom(16).hex()}
        self.shown = False

    def show(self, bundle: dict[str, Any]) -> None:
        """Show a MIME bundle, in place of any earlier one."""
        update, self.shown = self.shown, True
        kernel().shell.display_pub.publish(
            bundle, metadata_of(bundle), transient=self.transient, update=update
        )
