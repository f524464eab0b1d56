"""Numbers that a model records over time."""

from math import isfinite
from numbers import Real

from ..kernel.checks import name_of
from ..kernel.engine import here
from ..trace import kinds
from ..trace.text import brief
from ..trace.trace import RECORD, ResourceInfo


def record(name: str, value: float) -> None:
    """Note that a number of your own, such as a stock level, has this value from now on.

    `run.records` has every value with its time, and `run.plot("records")` draws them.
    """
    engine = here.engine
    recorder = engine.recorder
    if not isinstance(value, (int, float, Real)):
        raise TypeError(f"record({brief(name)}, …) needs a number, not {brief(value)}")
    if not isfinite(value):
        raise ValueError(f"record({brief(name)}, …) needs a finite number, not {value!r}")
    if name_of(name, "a record") not in recorder.records:
        recorder.records[name] = len(recorder.resources) << kinds.BITS | kinds.LEVEL
        recorder.resources.append(ResourceInfo(RECORD, name))
    recorder.valued(recorder.records[name], value)
    engine.count_operation()
