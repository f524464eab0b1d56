"""`choose`, with which a model says that any of several things may happen."""

from typing import TypeVar

from ..kernel.choices import Option
from ..kernel.engine import here
from ..trace.text import brief

T = TypeVar("T")
_PLAIN = bool, int, float, str, type(None)


def choose(*options: T) -> T:
    """Return one of the arguments: the first in an ordinary run, and each in turn under `explore`.

    It models what a program cannot control, such as a lost message or a crash.
    """
    if not options:
        raise TypeError("choose needs something to choose from, as in choose(True, False)")
    choices = here.engine.choices
    if choices is None:
        return options[0]
    # A token holds these names, so they must be the same in every run.
    names = [
        brief(each) if type(each) in _PLAIN else f"its argument {place}"
        for place, each in enumerate(options, 1)
    ]
    return options[choices.decide("choose", [*map(Option, names)])]
