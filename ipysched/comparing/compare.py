"""Runs every variant of a model over the same seeds."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from ..kernel.checks import time_of
from ..kernel.limits import Limits
from ..showing import showing
from ..trace.text import brief
from ..trials.shown import Shown
from ..trials.trial import Model, check_model
from .replication import Study, check_figures
from .report import report
from .requests import check_requests, requests_of
from .results import Results
from .running import trying
from .variants import seeds_of, variants_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STEPS = 2_000_000  # for a run with no `until`


class Comparison(Results, Shown):
    """The result of `compare`. Each `…_ci` is the half-width of a 95% interval over the seeds."""

    __dir__ = showing(
        "against counts differences findings interrupted parting plot resources run runs samples "
        "table waits"
    )

    def plot(self, *figures: str) -> Figure:
        """Draw the named figures with their intervals. With none named, draw what a cell shows."""
        from .pictures import picture

        return picture(self, figures)

    def __repr__(self) -> str:
        return report(self)

    def _view(self) -> dict[str, Any]:
        from .pictures import bundle, picture

        return bundle(lambda: picture(self, ())) if self.sound else {}


def compare(
    model: Model,
    /,
    seeds: Any = 20,
    until: float | None = None,
    executor: Executor | None = None,
    warmup: float = 0,
    figures: Any = None,
    limits: Limits | None = None,
    requests: Any = None,
    **values: Any,
) -> Comparison:
    """Run a model with every combination of the values, once for each seed.

    Each keyword is a parameter of the model, with a list of values. `policy` and `workers` are the
    scheduler's, unless the model has a parameter of that name. `seeds` is a number or a list. What
    arrives before the time `warmup` is left out of the standard figures. Those are the figures of
    the requests: `requests` names their group, or several, in place of the usual rule.

    Figures of your own are read after each run: from a dict or function that the model returns,
    and from `figures`, which is a function or a dict of them. Each takes the Run or nothing.

    An exception in a run is reported in its variant's row. An interrupt keeps what has finished.
    The first run is made again at the end, and `NotRepeatable` is raised if it differs.
    """
    named, values = requests_of(model, requests, values)
    study, seeds = study_of(model, until, warmup, figures, limits, executor, named), seeds_of(seeds)
    result = Comparison(study, variants_of(model, values, len(seeds)), seeds)
    with trying(result, executor) as make:
        make(range(len(result.variants)))
    _check_policy(result)
    check_workers(result)
    check_requests(result)
    return result


def study_of(
    model: Model,
    until: float | None,
    warmup: float,
    figures: Any,
    limits: Limits | None,
    executor: Executor | None,
    requests: tuple[str, ...],
) -> Study:
    """Refuse what the arguments of `compare` cannot be."""
    check_model(model)
    check_figures(figures)
    until = None if until is None else time_of(until, "until")
    warmup = time_of(warmup, "the warm-up")
    if warmup and until is not None and warmup >= until:
        raise ValueError(f"a warm-up of {warmup:g} leaves nothing before until={until:g}: lower it")
    if not isinstance(executor, Executor | None):
        raise TypeError(
            f"an executor is one from concurrent.futures, not {brief(executor)}: "
            "use ProcessPoolExecutor(), or for Dask, client.get_executor()"
        )
    if not isinstance(limits, Limits | None):
        raise TypeError(
            f"limits must be a Limits, such as Limits(steps=10**7), not {brief(limits)}"
        )
    limits = limits or Limits(steps=STEPS if until is None else None)
    return Study(model, until, warmup, figures, limits, requests)


def check_workers(result: Comparison) -> None:
    """Refuse numbers of workers that never took effect."""
    for (at, _), run in result.sound.items():
        asked = result.variants[at].workers
        if asked is not None and (run.work_elsewhere or run.workers != asked):
            fault = f"all the work is on {run.work_elsewhere!r}" if run.work_elsewhere else ""
            raise ValueError(
                f"workers are those of the dispatcher main, but "
                f"{fault or f'the model gives it {run.workers} instead'}: "
                "give the model a parameter `workers`, and pass that to its Dispatcher"
            )


def _check_policy(result: Comparison) -> None:
    """Refuse policies that never took effect: the model replaced them, or gave them no work."""
    if len({brief(variant.policy) for variant in result.variants}) < 2 or result.interrupted:
        return
    alike: dict[str, set[str]] = {}
    for (at, seed), run in result.sound.items():
        others = [each for key, each in result.variants[at].labels.items() if key != "policy"]
        alike.setdefault(repr([seed, others]), set()).add(repr([run.figures, run.own]))
    if not alike or any(len(outcomes) > 1 for outcomes in alike.values()):
        return
    runs = [*result.sound.values()]
    if all(run.work_elsewhere for run in runs):
        name = runs[0].work_elsewhere
        raise ValueError(
            f"policy is that of the dispatcher main, but all the work is on {name!r}, so it makes "
            f"no difference. Give the model a parameter `policy` and pass it to that dispatcher; "
            f"in a notebook, vary {name}.policy."
        )
    asked = {brief(result.variants[at].policy) for at, _ in result.sound}
    if len({run.policy for run in runs}) == 1 < len(asked):
        raise ValueError(
            f"the model gives the dispatcher main the policy {runs[0].policy}, in place of those "
            'to be compared: leave the policy out of its Dispatcher("main", …)'
        )
