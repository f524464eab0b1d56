"""Stops a run that would go round for ever, and says who spins and who never gets on."""

import sys
from typing import Any, NamedTuple

from ..kernel.sites import locate
from ..trace.places import Place, describe_place, source_line
from ..trace.stops import Stop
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
            self.movers[actor] = _place(actor, running is not None)
        if self.turns == lap.stop:
            self.lines = self.lines[0], len(engine.recorder.lines)
            engine.recorder.remarks["livelock"] = text = self._story(lap)
            engine.halt(Stop("failed", "explored", (f"it is a livelock. {text}",)))

    def _story(self, lap: Lap) -> str:
        movers = [f"{actor.name}{place}" for actor, place in self.movers.items()]
        tasks = self.watch.engine.roster.tasks
        others = [task for task in tasks if task.weight and task not in self.movers]
        verb = "goes" if len(movers) == 1 else "go"
        how = "for ever, though nobody is denied a turn" if lap.can_be_left else "for ever"
        text = f"{_listed(movers)} {'can go' if lap.can_be_left else verb} round {how}"
        if others:
            verb = "gets" if len(others) == 1 else "get"
            names = [f"{task.name}{_place(task, False)}" for task in others]
            text += f", and {_listed(names)} never {verb} on"
        return f"{text}."


def whereabouts(engine: Any) -> str:
    """Say where the tasklets and threads of a run that has stopped were."""
    tasks = [task for task in engine.roster.tasks if task.weight]
    return _listed([f"{task.name}{_place(task, False)}" for task in tasks]) if tasks else ""


def _listed(names: list[str]) -> str:
    if len(names) > 5:
        names = [*names[:4], f"{len(names) - 4:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "The model"


def _place(actor: Any, is_running: bool) -> str:
    stack, engine = actor.stack, actor.engine
    frame: Any
    if (site := getattr(actor.external, "site", None)) and not is_running:
        return _described(engine.recorder.place_of(site))  # a task of asyncio's has no stack
    if is_running or (stack is not None and stack is engine.host.current_stack()):
        frame = sys._getframe(1)
    elif stack is not None:
        frame = stack.gr_frame or sys._current_frames()[engine.thread]
    else:
        frame = getattr(getattr(actor, "body", None), "cr_frame", None)
    return _described(frame and engine.recorder.place_of(locate(actor, frame)))


def _described(place: Place | None) -> str:
    return f" ({describe_place(place)}: {source_line(place)})" if place else ""
