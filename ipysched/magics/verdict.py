"""What `%explore --assert` makes of a search."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from IPython.core.error import UsageError

from .session import Stopped

if TYPE_CHECKING:
    from ..exploring.exploration import Exploration


def demand(search: Callable[[], Exploration], proof: bool) -> Exploration:
    """Make a search. Raise `AssertionError` unless it passes, and with `proof`, is exhausted."""
    with _without_stderr():
        result = search()
    if result.interrupted:  # which no `except AssertionError` should take for a verdict
        raise Stopped(f"The search has not passed.\n{result!r}")
    if result.failure is not None:
        text = f"{result!r}\nTo watch it, run: %run_scheduler --replay {result.failure.token}"
    elif not result.passed:
        text = repr(result)
    elif proof and not result.exhausted:
        text = f"A proof is demanded, and the search is not exhausted.\n{result!r}"
    else:
        return result
    raise _refusal(text)


@contextmanager
def failing_if_asserted(magic: str, typed: str) -> Iterator[None]:
    """Fail a line that has `--assert` and is refused. Lax nbval takes a `UsageError` for a pass."""
    try:
        yield
    except (UsageError, ValueError) as error:
        if magic != "explore" or not re.match(r"[^#]*--assert\b", typed):
            raise
        raise _refusal(f"The search could not be made: {error}") from None


@contextmanager
def _without_stderr() -> Iterator[None]:
    """nbgrader gives no points to a cell that writes there, as a right answer's logging may.

    The stream stays the same object, because logging's handlers keep it.
    """
    stream = vars(sys.stderr)
    stream["write"] = len
    try:
        yield
    finally:
        del stream["write"]


def _refusal(text: str) -> AssertionError:
    error = AssertionError(text)
    # The text has the model's own lines. A traceback would add only those of the magic.
    vars(error)["_render_traceback_"] = lambda: [f"AssertionError: {text}"]
    return error
