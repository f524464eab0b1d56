"""What `%explore --assert` makes of a search."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .session import Stopped

if TYPE_CHECKING:
    from ..exploring.exploration import Exploration


def demand(result: Exploration, proof: bool) -> None:
    """Raise `AssertionError` unless a search has passed, or with `proof`, is exhausted."""
    if result.interrupted:  # which no `except AssertionError` should take for a verdict
        raise Stopped(f"The search has not passed.\n{result!r}")
    if result.failure is not None:
        text = f"{result!r}\nTo watch it, run: %run_scheduler --replay {result.failure.token}"
    elif not result.passed:
        text = repr(result)
    elif proof and not result.exhausted:
        text = f"A proof is demanded, and the search is not exhausted.\n{result!r}"
    else:
        return
    error = AssertionError(text)
    # The text has the model's own lines. A traceback would add only those of the magic.
    vars(error)["_render_traceback_"] = lambda: [f"AssertionError: {text}"]
    raise error
