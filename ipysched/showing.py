"""Keeps a public class's working parts out of `dir()`, and so out of a notebook's completions."""

from collections.abc import Callable
from typing import Any


def showing(names: str) -> Callable[[Any], list[str]]:
    """Return a `__dir__` that lists the documented names, which are given with spaces between."""
    return lambda self: names.split()
