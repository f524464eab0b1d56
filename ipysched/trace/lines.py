"""The lines that ran, and the values that they read and wrote. Only `explore` records them."""

from typing import NamedTuple

from .places import Place

MOST_LINE_EVENTS = 100_000  # after which no more are recorded


class LineEvent(NamedTuple):
    """An actor comes to a line or, if there is a `variable`, reads or writes that on the line."""

    actor: int
    word: int  # the length of the trace at the time
    place: Place
    resumes: bool = False  # it goes on in the middle of the line, after others have run
    leaves: bool = False  # the line is a `with`, and this is the end of its block
    variable: str = ""  # a name that no other variable of the run has
    value: str = ""  # that was read or written
    writes: bool = False
    before: str = ""  # the value that a write replaces, if there was one
    is_data: bool = False  # the value is made of numbers and texts, unlike a lock or a thread
    is_public: bool = False  # it is reached from a global or an enclosing function's variable
