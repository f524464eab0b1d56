"""Starts a tasklet again and again, from an alarm that needs no worker."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, chain, count, islice, repeat
from types import CoroutineType, FunctionType
from typing import Any

from ..functions import KEPT, check_kept, check_tasklet, function_name
from ..kernel.checks import TICKS, count_of, name_of, rate_of, ticks_of
from ..kernel.engine import Engine
from ..trace.text import brief
from .source import OF_THE_ROW, Plan, Source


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
    """Make load: start `function(*args)` as a new tasklet again and again.

    Arrivals come on time, however busy the workers are. Give one of these:

    - `rate` is the mean number of arrivals in a unit of time. They come at random, as a Poisson
      process, from the time `at`.
    - `gaps` is the time before each arrival, as an iterable or a function. They begin at the time
      `at`.
    - `log` is a pandas DataFrame, and `at` names its column of times. Each row starts
      `function(row, *args)`.

    It stops after `count` arrivals. Other keywords go to `spawn`, but a `deadline` counts from each
    arrival. With a log, `priority`, `estimate` and `deadline` may be functions of the row.

    It returns a handle. Its `cancel()` stops the arrivals, and its `started` counts them.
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

    return Arrivals(Source(function, plan, most, keywords))


def numbered_arrivals(
    function: FunctionType, rate: float, most: int | None, at: float = 0, **keywords: Any
) -> None:
    """Do as `arrivals` does for a rate. A function with a parameter gets its number, from 0."""

    def plan(engine: Engine) -> Plan:
        ticks, start = poisson(rate, keywords["name"], engine), ticks_of(at, "a time")
        wanted = function.__code__.co_argcount
        return ((start + tick, (number,) * wanted, None) for number, tick in enumerate(ticks))

    Source(function, plan, most, keywords)
