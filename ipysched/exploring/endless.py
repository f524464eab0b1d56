"""Stops a run that would go round for ever, and says who spins and who never gets on."""

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from ..host.collector import frames_of_threads
from ..kernel.sites import BASES, locate
from ..trace.places import describe_place, is_users, source_line
from ..trace.stops import Stop
from ..trace.text import listing
from .watch.bytecode import loops_of
from .watch.watch import Observer


class Lap(NamedTuple):
    """One way round a cycle of states. It is counted in the turns that a run reports."""

    start: int
    stop: int
    can_be_left: bool


class Stopper(Observer):
    """Fails a run at the end of a lap, if it is given one."""

    def __init__(self, lap: Lap | None = None) -> None:
        self.lap_to_stop_at, self.turns = lap, 0
        self.movers: dict[Any, str] = {}  # in the lap, and where each was last
        self.advancing: set[Any] = set()  # those that go round a `while True` in the lap
        self.lines = 0, 0  # the lap's share of the recorder's
        self.departures_before_lap = 0

    def turn(self, running: Any, first: Any) -> None:
        self.turns += 1
        lap, engine = self.lap_to_stop_at, self.watch.engine
        if lap is None or self.turns < lap.start:
            return
        if self.turns == lap.start:
            self.lines = len(engine.recorder.lines), 0
            self.departures_before_lap = len(getattr(self.watch.choices.chooser, "taken", ()))
        elif (actor := running or engine.previous).id > 0:
            self.movers[actor] = _place(actor)
        if self.turns == lap.stop:
            self.lines = self.lines[0], len(engine.recorder.lines)
            engine.recorder.remarks["livelock"] = text = self._story(lap)
            engine.halt(Stop("failed", "explored", (f"it is a livelock. {text}",)))

    def lap(self, kind: str) -> None:
        if kind == "endless" and self.lap_to_stop_at and self.turns >= self.lap_to_stop_at.start:
            self.advancing.add(self.watch.engine.current)

    def _story(self, lap: Lap) -> str:
        tasks = self.watch.engine.host.alive()
        starved = [task for task in tasks if task not in self.advancing and loops_around(task)]
        if self.advancing and starved:
            names = [f"{task.name}{self.movers.get(task) or _place(task)}" for task in starved]
            lucky = [task.name for task in tasks if task in self.advancing]
            return (
                f"{_listed(names)} can starve, even if the scheduler is fair, while "
                f"{_listed(lucky)} {'goes' if len(lucky) == 1 else 'go'} round for ever."
            )
        movers = [f"{actor.name}{place}" for actor, place in self.movers.items()]
        roster = self.watch.engine.roster
        others = [task for task in roster.tasks if task.weight and task not in self.movers]
        verb = "goes" if len(movers) == 1 else "go"
        how = "for ever, even if the scheduler is fair" if lap.can_be_left else "for ever"
        text = f"{_listed(movers)} {'can go' if lap.can_be_left else verb} round {how}"
        if others:
            verb = "gets" if len(others) == 1 else "get"
            names = [f"{task.name}{_place(task)}" for task in others]
            text += f", and {_listed(names)} never {verb} on"
        return f"{text}."


def whereabouts(engine: Any) -> str:
    """Say where the tasklets and threads of a run that has stopped were."""
    tasks = [task for task in engine.roster.tasks if task.weight]
    return _listed([f"{task.name}{_place(task)}" for task in tasks]) if tasks else ""


def _listed(names: list[str]) -> str:
    return listing(names, 4) or "The model"


def loops_around(task: Any) -> set[str]:
    """Return the kinds of the user's `while` loops in which it stands. A daemon's do not count."""
    if not task.weight and task.external is None:
        return set()
    return {
        kind
        for frame in _frames(task)
        if is_users(frame.f_code.co_filename)
        for kind, offsets in loops_of(frame.f_code)
        if frame.f_lasti in offsets and kind != "for"
    }


def _place(actor: Any) -> str:
    frames = [*_frames(actor)]
    frame = next((each for each in frames if is_users(each.f_code.co_filename)), None)
    place = frames and actor.engine.recorder.place_of(locate(actor, frame or frames[0]))
    return f" ({describe_place(place)}: {source_line(place)})" if place else ""


def _frames(actor: Any) -> Iterator[FrameType]:
    """Yield the frames of an actor, innermost first."""
    stack, engine = actor.stack, actor.engine
    awaited = getattr(actor.external, "body", None) or getattr(actor, "body", None)
    frame: FrameType | None
    if awaited is not None:
        frames = []
        while frame := getattr(awaited, "cr_frame", None):
            frames.append(frame)
            awaited = awaited.cr_await
        yield from reversed(frames)
        return
    if actor is engine.current or (stack is not None and stack is engine.host.current_stack()):
        frame = sys._getframe(1)
    else:  # a greenlet has no frame of its own while its thread waits for the baton on it
        frame = None if stack is None else stack.gr_frame or frames_of_threads()[engine.thread]
    while frame is not None and id(frame.f_code) not in BASES:
        yield frame
        frame = frame.f_back
