"""Starts a tasklet again and again, from an alarm that needs no worker."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from inspect import CO_COROUTINE
from itertools import accumulate, chain, count, islice, repeat
from types import CoroutineType, FunctionType
from typing import Any

from ..dispatcher import dispatch_of
from ..kernel.checks import (
    TICKS,
    affinity_of,
    count_of,
    name_of,
    priority_of,
    rate_of,
    ticks_of,
    time_of,
)
from ..kernel.clock import EXACT
from ..kernel.engine import Engine, here
from ..kernel.running import Runner
from ..tasklets import KEPT, NO_KEYWORDS, check_kept, check_tasklet, code_of, function_name, spawn
from ..trace.recorder import NOWHERE
from ..trace.text import brief
from ..trace.trace import ARRIVAL

# For each arrival: its tick, the function's arguments, and its row's label.
Plan = Iterator[tuple[int, tuple[Any, ...], Any]]
# The keywords that may be functions of a row, and how each is checked where it is not.
OF_THE_ROW: dict[str, Callable[[Any], object]] = {
    "priority": priority_of,
    "estimate": partial(time_of, what="an estimate"),
    "deadline": partial(time_of, what="a deadline"),
    "tickets": partial(count_of, what="the number of tickets", least=1),
    "affinity": affinity_of,
}
ORDINARY = {"name", "priority", "dispatcher", "daemon"}  # the same for every arrival


class Source:
    """The alarm behind `arrivals`. `plan` is called for the run that it joins."""

    armed, rest = True, EXACT

    def __init__(
        self, function: Any, plan: Callable[[Engine], Plan], most: int | None, /, **keywords: Any
    ) -> None:
        self.function, self.plan, self.most = function, plan, most
        self.name: str = keywords["name"]
        self.weight = 0 if keywords.get("daemon") else 1
        self.varying = {key: keywords.pop(key) for key in OF_THE_ROW if callable(keywords.get(key))}
        self.keywords = keywords
        self.due: int | None = None
        self.started = 0
        self.join(here.engine, here.engine.current.whereabouts())
        if not self.engine.running:
            self.engine.roster.newcomers[self] = type(self).join

    @property
    def ended(self) -> bool:
        return self.coming is None

    def join(self, engine: Engine, site: int = NOWHERE) -> None:
        """Begin in a run, or move to another before that has begun."""
        self.engine, keywords = engine, self.keywords
        self.dispatch = dispatch_of(engine, keywords.get("dispatcher"))
        # A tasklet with no code of the user's is placed at the call of `arrivals`.
        self.code = code = code_of(self.function, "a tasklet")
        own = engine.recorder.base_of(code)
        self.site = own or site
        self.level = priority_of(keywords.get("priority", 0))
        self.stepped = bool(code and code.co_flags & CO_COROUTINE)
        self.ordinary = own and not self.varying and keywords.keys() <= ORDINARY
        if not self.started:
            self.rest_of_plan = islice(self.plan(engine), self.most)
            self.coming = next(self.rest_of_plan, None)
        self._start_due(by_alarm=False)

    def fire(self) -> None:
        try:
            self._start_due(by_alarm=True)
        except Exception as error:
            self.engine.abort(error, f"at an arrival of {self.name!r}")

    def _start_due(self, by_alarm: bool) -> None:
        """Start the tasklets whose time has come, and set the alarm for the next."""
        engine = self.engine
        while self.coming is not None:
            tick, args, label = self.coming
            if tick > engine.clock.tick:
                engine.clock.set_at(self, tick)
                return
            if by_alarm and self.ordinary:  # what `spawn` would come to, without its checks
                task = Runner(engine, self.dispatch, self.name, self.level, True)
                task.call = self.function, args, NO_KEYWORDS
                task.face, task.stepped, task.weight = None, self.stepped, self.weight
                task.register(self.site, self.code)
                task.wake()
            else:
                keywords = self._keywords_for(args, label)
                task = spawn(self.function, *args, _site=self.site, **keywords)._task
            if by_alarm:  # which runs on whichever stack gave up a worker last
                task.context = engine.host.context.copy()
            task.row = label
            engine.recorder.facts[task.id] |= ARRIVAL
            self.started += 1
            self.coming = next(self.rest_of_plan, None)

    def _keywords_for(self, args: tuple[Any, ...], label: Any) -> dict[str, Any]:
        keywords = self.keywords.copy()
        for key, of_row in self.varying.items():
            try:
                keywords[key] = value = of_row(args[0])
                if value is not None:
                    OF_THE_ROW[key](value)
            except ValueError as error:
                raise ValueError(f"in row {label} of the log, {error}") from None
        if keywords.get("deadline") is not None:
            keywords["deadline"] += self.engine.clock.now
        return keywords


class Arrivals:
    """Tasklets that are still to come. Only `cancel` stops them; dropping the handle does not."""

    __slots__ = ("_source",)

    def __init__(self, source: Source) -> None:
        self._source = source

    def __repr__(self) -> str:
        return f"<arrivals of {self._source.name}>"

    @property
    def started(self) -> int:
        """How many have arrived so far."""
        return self._source.started

    def cancel(self) -> None:
        """Start no more. Those that have arrived go on."""
        source = self._source
        if not source.engine.closed:
            source.engine.check_thread()
            source.engine.clock.cancel(source)
        source.coming = None


def poisson(rate: Any, name: str, engine: Engine) -> Iterator[int]:
    """Return the ticks of random arrivals, from a stream that no other has."""
    dice = engine.dice
    dice.sources[name] = number = dice.sources.get(name, 0) + 1
    draw = dice.stream(f"arrivals {number} of {name}").expovariate
    return accumulate(int(gap * TICKS + 0.5) for gap in map(draw, repeat(rate)))


def _after_gaps(gaps: Iterable[Any]) -> Iterator[int]:
    ticks, rest = 0, 0.0
    for number, gap in enumerate(gaps, 1):
        whole = ticks_of(gap, f"gap number {number}")
        ticks, rest = ticks + whole, rest + float(gap) * TICKS - whole
        yield ticks + round(rest)  # so that three thirds come to 1


def _ticks(rate: Any, gaps: Any, name: str) -> Callable[[Engine], Iterator[int]]:
    if rate is not None:
        return partial(poisson, rate_of(rate), name)
    if isinstance(gaps, Iterable) and not isinstance(gaps, str):
        rest = iter(gaps)
        first = [*islice(rest, 1)]  # kept, for a source that moves to another run
        return lambda engine: _after_gaps(chain(first, rest))
    if not callable(gaps):
        raise TypeError(
            f"gaps are an iterable or a function, not {brief(gaps)}: "
            "for even gaps, write gaps=lambda: 2"
        )
    return lambda engine: _after_gaps(gaps() for _ in count())


def checked_keywords(
    caller: str, function: Any, keywords: dict[str, Any], of_rows: bool
) -> dict[str, Any]:
    """Refuse now what `spawn` would refuse at each arrival. Return the keywords, with a name."""
    if isinstance(function, CoroutineType):
        function.close()
        raise TypeError(
            f"{caller}() needs a function to call many times: pass it without calling it"
        )
    check_tasklet(function)
    for key, check in OF_THE_ROW.items():
        if keywords.get(key) is not None and not (of_rows and callable(keywords[key])):
            check(keywords[key])
    name = keywords.get("name")
    return keywords | {
        "name": function_name(function) if name is None else name_of(name, "a tasklet")
    }


def arrivals(
    function: Any,
    /,
    *args: Any,
    rate: float | None = None,
    gaps: Iterable[float] | Callable[[], float] | None = None,
    log: Any = None,
    at: Any = None,
    count: int | None = None,
    **keywords: Any,
) -> Arrivals:
    """Start `function(*args)` as a tasklet again and again. No busy worker can delay that.

    Give one of these. `rate` is the mean number of random (Poisson) arrivals in a unit of time.
    `gaps` is the time before each, as an iterable or a function; both begin at the time `at`.
    `log` is a pandas frame, and `at` its column of times: each row starts `function(row, *args)`.

    It stops after `count` arrivals. Other keywords go to `spawn`; a `deadline` counts from each
    arrival. With a log, `priority`, `estimate` and `deadline` may be functions of the row.
    """
    if sum(each is not None for each in (rate, gaps, log)) != 1:
        raise TypeError("arrivals() takes just one of rate=, gaps= and log=")
    own = {"rate": rate, "gaps": gaps, "log": log, "at": at, "count": count}
    kept = {key: keywords.get(key) for key in KEPT} | own
    check_kept("arrivals", function, len(args) + (log is not None), kept)
    keywords = checked_keywords("arrivals", function, keywords, of_rows=log is not None)
    name = keywords["name"]
    most = None if count is None else count_of(count, "the count of arrivals")

    if log is None:
        ticks = _ticks(rate, gaps, name)
        start = 0 if at is None else ticks_of(at, "the time at which arrivals begin")

        def plan(engine: Engine) -> Plan:
            origin = max(start, engine.clock.tick)
            return ((origin + tick, args, None) for tick in ticks(engine))
    else:
        from .logs import Log

        rows = Log(log, at)

        def plan(engine: Engine) -> Plan:
            return rows.plan(engine.clock.tick, args)

    return Arrivals(Source(function, plan, most, **keywords))


def numbered_arrivals(
    function: FunctionType, rate: float, most: int | None, at: float = 0, **keywords: Any
) -> None:
    """Do as `arrivals` does for a rate. A function with a parameter gets its number, from 0."""

    def plan(engine: Engine) -> Plan:
        ticks, start = poisson(rate, keywords["name"], engine), ticks_of(at, "a time")
        wanted = function.__code__.co_argcount
        return ((start + tick, (number,) * wanted, None) for number, tick in enumerate(ticks))

    Source(function, plan, most, **keywords)
