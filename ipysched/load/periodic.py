"""Tasks that are released at a fixed period, each time with a deadline."""

from itertools import count as numbers
from typing import Any

from ..functions import KEPT, check_kept
from ..kernel.checks import TICKS, count_of, span_of, ticks_of
from ..kernel.engine import Engine
from .arrivals import Arrivals, checked_keywords
from .source import Plan, Source


def periodic(
    function: Any,
    /,
    *args: Any,
    period: float,
    deadline: float | None = None,
    at: float = 0,
    count: int | None = None,
    **keywords: Any,
) -> Arrivals:
    """Start `function(*args)` as a tasklet at the time `at`, and again after every `period`.

    Each start is a release, and a job of its own. It is due `deadline` after its release, or by
    default at the next release. It comes on time even if the one before has not ended.

    It stops after `count` releases. Other keywords go to `spawn`. It returns a handle with
    `cancel()` and `started`, as `arrivals` does.
    """
    rounded, start = span_of(period, "a period"), ticks_of(at, "the time of the first release")
    own = {"period": period, "deadline": deadline, "at": at or None, "count": count}
    check_kept("periodic", function, len(args), {key: keywords.get(key) for key in KEPT} | own)
    keywords = checked_keywords("periodic", function, keywords, of_rows=False)
    keywords["deadline"] = rounded if deadline is None else span_of(deadline, "a deadline")
    most = None if count is None else count_of(count, "the count of releases")

    def plan(engine: Engine) -> Plan:
        origin = max(start, engine.clock.tick)
        return ((origin + round(n * float(period) * TICKS), args, None) for n in numbers())

    return Arrivals(Source(function, plan, most, keywords | {"_period": rounded}))
