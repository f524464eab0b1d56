"""What `%explore --assert` makes of a search."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from IPython.core.error import UsageError

from .session import Stopped

if TYPE_CHECKING:
    from ..exploring.exploration import Exploration


def demand(search: Callable[[], Exploration], proof: bool) -> Exploration:
    """Make a search. Raise `AssertionError` unless it passes, and with `proof`, is exhausted."""
    try:
        result = search()
    except (UsageError, ValueError) as error:  # nbval would take the first for a pass
        raise _refusal(f"The search could not be made: {error}") from None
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


def _refusal(text: str) -> AssertionError:
    error = AssertionError(text)
    # The text has the model's own lines. A traceback would add only those of the magic.
    vars(error)["_render_traceback_"] = lambda: [f"AssertionError: {text}"]
    return error
