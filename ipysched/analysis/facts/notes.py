"""What policies showed beside tasklets and agents, such as the quantum that each had left."""

import re
from dataclasses import dataclass

import numpy as np

from ...trace import kinds as k
from ...trace.text import clock_text
from .arrays import Array, Changes
from .history import History, derived


@dataclass(frozen=True)
class Notes:
    """A row for each note. It holds from just before its event until its actor's next."""

    event: Array
    actor: Array
    text: Array  # an index into the trace's `texts`
    first: Array  # in `figures`, of the numbers for its slots
    figures: Array


@derived
def notes(history: History) -> Notes:
    marks, figures = history.events.marks[k.NOTE], history.events.marks[k.FIGURE].value
    sizes = np.array([text.count("{}") + 1 for text in history.trace.texts], np.int32)[marks.value]
    starts = np.cumsum(sizes) - sizes
    return Notes(marks.event, figures[starts].astype(np.int32), marks.value, starts + 1, figures)


@derived
def _by_actor(history: History) -> Changes:
    return Changes(notes(history).actor, notes(history).event)


def note_at(history: History, actor: int, event: int) -> str:
    """Return an actor's note just before an event, or ""."""
    note = notes(history)
    if not len(note.event) or (row := int(_by_actor(history).latest(actor, event))) < 0:
        return ""
    numbers = map(clock_text, note.figures[note.first[row] :])
    return re.sub(r"\{\}", lambda slot: next(numbers), history.trace.texts[note.text[row]])
