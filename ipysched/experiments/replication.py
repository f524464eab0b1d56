"""One variant under one seed, boiled down to a few figures."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from math import nan
from numbers import Real
from statistics import fmean
from typing import Any

from ..kernel.calls import function_name
from ..kernel.limits import Limits
from ..kernel.policies import Policy
from ..run import Run
from ..trace.text import brief, error_text
from .repeats import fingerprint
from .trial import Model, trial, wants_run
from .variants import Variant

WAITS = ("mean_wait", "p50", "p99")
COUNTS = ("offered", "served", "dropped", "queued")
STANDARD = (
    *WAITS, "throughput", *COUNTS, "channel_wait", "channel_p99", "channel_queued",
    "waiting", "turnaround", "unfinished", "end", "steps",
)  # fmt: skip
RESERVED = ("runs", "status", "error", "seed")


@dataclass
class Summary:
    """All that a worker sends back."""

    status: str
    error: str | None = None
    cut: bool = False  # by a limit
    has_messages: bool = False  # for agents
    figures: dict[str, float] = field(default_factory=dict)
    bands: dict[int, dict[str, float]] = field(default_factory=dict)
    own: dict[str, float] = field(default_factory=dict)
    fingerprint: int | None = None  # None if the model could not be built


@dataclass(frozen=True)
class Study:
    """What all the runs of a comparison share."""

    model: Model
    until: float | None
    warmup: float
    figures: Any
    limits: Limits

    def replicate(self, variant: Variant, seed: int) -> tuple[Summary, Run | None]:
        """Make one run. Only an interrupt is raised."""
        from .standard import measure

        summary, run = Summary("failed"), None
        try:
            # A run may use up a list or a policy's state, and the next must not see that.
            arguments = {
                key: deepcopy(value) if isinstance(value, Policy | list | dict | set) else value
                for key, value in variant.arguments.items()
            }
            with trial(
                lambda: self.model(**arguments), self.until, variant.policy,
                seed=seed, limits=self.limits,
            ) as ended:  # fmt: skip
                run = ended.run()
                summary.fingerprint = fingerprint(run.trace)
                if ended.error is not None:
                    summary.error = ended.reason or error_text(ended.error)
                elif ended.cut:
                    summary.status, summary.cut, summary.error = "paused", True, ended.reason
                else:
                    summary.own = _own(ended.returned, run, False) | _own(self.figures, run, True)
                    measure(run.history, self.warmup, summary)
                    summary.status = ended.status
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            summary.error = error_text(error)
        # A new Run, because the tables that this one has cached are far larger than its trace.
        return summary, run and Run(run.trace)


def summarise(parcel: bytes | tuple[Study, Variant], seed: int) -> Summary:
    """Run on an executor's worker."""
    study, variant = pickle.loads(parcel) if isinstance(parcel, bytes) else parcel
    return Study.replicate(study, variant, seed)[0]


def check_figures(figures: Any) -> None:
    """Refuse what `figures=` cannot be."""
    if figures is not None:
        for function in figures.values() if isinstance(figures, Mapping) else [figures]:
            wants_run(function, "a figure")


def _call(function: Callable[..., Any], run: Run) -> Any:
    return function(run) if wants_run(function, "a figure") else function()


def _own(source: Any, run: Run, strict: bool) -> dict[str, float]:
    """Return the user's figures. A dict that a model returns may hold other things too."""
    if callable(source):
        name, source, strict = function_name(source), _call(source, run), True
        if source is not None and not isinstance(source, Mapping):
            source = {"figure" if name == "lambda" else name: source}
    figures = {}
    for key, value in source.items() if isinstance(source, Mapping) else ():
        number = _number(value := _call(value, run) if callable(value) else value)
        if number is None and strict:
            raise TypeError(
                f"the figure {key!r} is {brief(value)}: give a number, or a list of them"
            )
        if number is not None:
            figures[f"own_{key}" if key in RESERVED else str(key)] = number
    return figures


def _number(value: Any) -> float | None:
    if hasattr(value, "tolist"):  # numpy's and pandas' values
        value = value.tolist()
    if value is None:
        return nan
    if isinstance(value, Real):
        return float(value)
    listed = isinstance(value, Collection) and not isinstance(value, str | Mapping)
    if listed and all(isinstance(each, Real) for each in value):
        return fmean(value) if value else nan
    return None
