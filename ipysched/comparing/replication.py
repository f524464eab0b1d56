"""One variant under one seed, boiled down to a few figures."""

import pickle
from collections.abc import Callable, Collection, Mapping
from copy import Error as CopyError
from copy import deepcopy
from dataclasses import dataclass, replace
from math import nan
from numbers import Real
from statistics import fmean
from typing import Any

from ..dispatcher import Dispatcher
from ..functions import function_name
from ..kernel.limits import Limits
from ..kernel.resource import Resource
from ..run import Run
from ..trace.text import brief, error_text
from ..trials.repeats import fingerprint
from ..trials.trial import Model, trial, wants_run
from .outside import reachable
from .summary import Summary
from .variants import Variant

RESERVED = ("runs", "status", "deadlocked", "error", "seed")


@dataclass(frozen=True)
class Study:
    """What all the runs of a comparison share."""

    model: Model
    until: float | None
    warmup: float
    figures: Any
    limits: Limits
    requests: tuple[str, ...]  # the groups that the user has named

    def replicate(self, variant: Variant, seed: int) -> Summary:
        """Make one run. Only an interrupt is raised."""
        from .standard import measure

        summary = Summary("failed")
        try:
            arguments = {key: _copy(value) for key, value in variant.arguments.items()}
            with trial(
                lambda: self.model(**arguments), self.until, variant.policy,
                seed=seed, limits=self.limits, workers=variant.workers or 1,
            ) as ended:  # fmt: skip
                run = ended.run()._amended(requests=self.requests)
                # A new Run, because the tables that this one caches are far larger than its trace.
                summary.run, summary.fingerprint = Run(run.trace), fingerprint(run.trace)
                main = run.trace.dispatchers[0]
                summary.policy, summary.workers = main.policy, main.workers
                if ended.error is not None:
                    summary.error = ended.reason or error_text(ended.error)
                elif ended.cut:
                    summary.status, summary.cut, summary.error = "paused", True, ended.reason
                else:
                    measure(run.history, self.warmup, summary)
                    summary.own = _own(summary.own, run, True) | _own(ended.returned, run, False)
                    summary.own |= _own(self.figures, run, True)
                    summary.status = ended.status
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            summary.error = error_text(error)
        return summary


def _copy(value: Any) -> Any:
    """Return an argument as a run may use it up, so that the next does not see that.

    Every run finds a channel or a dispatcher as new anyway, and a bare `object()` is only a mark.
    """
    kept = {
        id(thing): thing
        for _, thing, _ in reachable({"": value})
        if isinstance(thing, Resource | Dispatcher) or type(thing) is object
    }
    try:
        return deepcopy(value, kept)
    except (TypeError, CopyError):
        return value  # such as a module or a file; if it does leak, the repeated run tells


def summarise(parcel: bytes | tuple[Study, Variant], seed: int) -> Summary:
    """Run on an executor's worker."""
    study, variant = pickle.loads(parcel) if isinstance(parcel, bytes) else parcel
    return replace(Study.replicate(study, variant, seed), run=None)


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
