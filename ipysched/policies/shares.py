"""Policies that ignore priority, and share the workers' time in proportion to tickets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..kernel.checks import span_of
from ..kernel.policy import TICKETS, Band, Entry, Policy, Reason

STRIDE = 10_000  # the pass that one quantum costs a holder of one ticket


class _Shares(Policy):
    banded = hands_over = False
    agents_take_turns = True

    def weight_for(self, entry: Entry) -> int:
        return entry.tickets

    def displaces(self, running: Entry, bands: Sequence[Band]) -> bool:
        return False

    def options(self) -> dict[str, Any]:
        return {"quantum": self.quantum}


class Lottery(_Shares):
    """Share the time by tickets: for each quantum, draw one of those that the ready entries hold.

    The draw follows the run's seed. An agent has one share for all its messages.
    """

    def __init__(self, quantum: float = 1) -> None:
        self.quantum = span_of(quantum, "a quantum")

    def on_begin(self) -> None:
        pass

    def pick(self, bands: Sequence[Band]) -> Band | Entry:
        winner: Band | Entry = self.dispatcher.draw(bands[0])
        return winner

    def reason(self, entry: Entry) -> Reason:
        own = self.weight_for(entry)
        total = own + sum(band.weight for band in self.dispatcher.bands)
        return "it won the draw, with {} of the {} tickets of those who were ready", own, total

    def note_for(self, entry: Entry) -> Reason:
        return "tickets {}", self.weight_for(entry)


@dataclass(slots=True, eq=False)
class _Progress:
    """Virtual time is reckoned from one point, so that rounding does not add up and break ties."""

    start: float  # its virtual time then
    worked: float  # and the work that it had done
    ready: bool = False
    before: float = 0.0  # the work that it had done before its last slice
    woke: float | None = None  # the time at which it came back, until it runs


class _VirtualTime(_Shares):
    """Serves the least virtual time, which work adds to in inverse proportion to tickets."""

    _scale: float  # what one unit of work adds, with one ticket
    _credit = 0.0  # how far behind the others one may be when it comes back from a wait

    def on_begin(self) -> None:
        self.running: dict[_Progress, Entry] = {}
        self.floor = 0.0  # the least virtual time of those present; it never falls

    def _virtual_time(self, entry: Entry) -> float:
        progress: _Progress = entry.account
        gain = (entry.worked - progress.worked) * self._scale / self.weight_for(entry)
        return round(progress.start + gain, 9)

    def rank(self, entry: Entry) -> float:
        return self._virtual_time(entry)

    def _raise_floor(self) -> None:
        times = [*map(self._virtual_time, self.running.values())]
        times += [self._virtual_time(band.front) for band in self.dispatcher.bands]
        self.floor = max(self.floor, min(times, default=0.0))

    def on_ready(self, entry: Entry, front: bool) -> None:
        progress: _Progress | None = entry.account
        if progress is None:
            self._raise_floor()
            progress = entry.account = _Progress(self.floor, entry.worked)
        elif not progress.ready and progress not in self.running:
            self._raise_floor()
            progress.woke = self.dispatcher.now
            if self._virtual_time(entry) < self.floor - self._credit:
                progress.start, progress.worked = self.floor - self._credit, entry.worked
        progress.ready = True

    def on_start(self, entry: Entry) -> None:
        progress: _Progress = entry.account
        progress.ready, progress.woke, progress.before = False, None, entry.worked
        self.running[progress] = entry

    def on_stop(self, entry: Entry) -> None:
        if not entry.account.ready:
            self._raise_floor()
        self.running.pop(entry.account, None)


class Stride(_VirtualTime):
    """Share the time by tickets, with no luck: give each quantum to the lowest pass.

    A tasklet's pass is a counter. A quantum of work adds 10,000 / tickets to it, and part of a
    quantum adds that part. A tasklet that arrives or wakes has its pass raised to the lowest among
    those present, so it is not owed the time that it was away. An agent has one pass for all its
    messages.
    """

    def __init__(self, quantum: float = 1) -> None:
        self.quantum = span_of(quantum, "a quantum")
        self._scale = STRIDE / self.quantum

    def reason(self, entry: Entry) -> Reason:
        text = "its pass, {}, is the lowest; with {} tickets, a quantum adds {} to it"
        tickets = self.weight_for(entry)
        return text, round(entry.rank, 3), tickets, round(STRIDE / tickets, 3)

    def note_for(self, entry: Entry) -> Reason:
        return "tickets {}, pass {}", self.weight_for(entry), round(self._virtual_time(entry), 3)


class Fair(_VirtualTime):
    """A model of Linux's Completely Fair Scheduler: serve the least virtual run time.

    - Each unit of work adds 100 / tickets to a tasklet's virtual run time.
    - `latency` is the time in which every ready tasklet should get a turn. Each gets its share of
      that, but at least `granularity`. With the defaults, four equal jobs get 12 each, and ten get
      6. A slice in progress shrinks when another job becomes ready.
    - A new tasklet starts at the least virtual run time among those present. One that wakes keeps
      its own, but at most half of `latency` below that least one.
    - A tasklet that wakes preempts if it is then first in the queue, and far enough below a running
      tasklet. The margin is what one `granularity` of work would add to its own virtual run time.
    - A pool has one queue, where Linux has one for each processor.
    """

    preemptive = True
    _scale = TICKETS

    def __init__(self, latency: float = 48, granularity: float = 6) -> None:
        self.latency = span_of(latency, "the latency")
        self.granularity = span_of(granularity, "the granularity")
        if self.granularity > self.latency:
            raise ValueError(
                f"the granularity, {granularity}, is the shortest slice, so it cannot be above "
                f"the latency, {latency}: use a smaller one"
            )
        self._credit = self.latency / 2

    def options(self) -> dict[str, Any]:
        return {"latency": self.latency, "granularity": self.granularity}

    def _slice(self, entry: Entry) -> float:
        total = sum(band.weight for band in self.dispatcher.bands)
        total += sum(self.weight_for(each) for each in self.running.values())
        share = min(1.0, self.dispatcher.workers * self.weight_for(entry) / total)
        return max(self.granularity, round(self.latency * share, 9))

    def quantum_for(self, entry: Entry) -> float:
        return max(0.0, self._slice(entry) - (entry.worked - float(entry.account.before)))

    def on_ready(self, entry: Entry, front: bool) -> None:
        super().on_ready(entry, front)
        if self.running and entry.account not in self.running:
            self.dispatcher.set_timer(self.dispatcher.now)  # the slices in progress shrink

    def on_timer(self) -> None:
        for entry in self.running.values():
            self.dispatcher.update(entry)

    def displaces(self, running: Entry, bands: Sequence[Band]) -> bool:
        first = bands[0].front
        if first.account.woke != self.dispatcher.now:
            return False
        lead = round(self._virtual_time(running) - self._virtual_time(first), 9)
        # As in Linux, the margin is what one granularity of work would add to the waker.
        preempts = lead > round(self.granularity * TICKETS / self.weight_for(first), 9)
        # Tokens of version 2 were made with the same margin for all.
        if preempts != (lead > self.granularity) and self.dispatcher._keeps_old_rule():
            return not preempts
        return preempts

    def reason(self, entry: Entry) -> Reason:
        text = "its virtual run time, {}, is the least; with {} tickets, its slice is {}"
        return text, round(entry.rank, 3), self.weight_for(entry), round(self._slice(entry), 3)

    def note_for(self, entry: Entry) -> Reason:
        time = round(self._virtual_time(entry), 3)
        return "tickets {}, vruntime {}", self.weight_for(entry), time
