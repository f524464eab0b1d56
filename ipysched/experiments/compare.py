"""Runs every variant of a model over the same seeds."""

from __future__ import annotations

from concurrent.futures import Executor, Future, as_completed
from typing import Any

from ..kernel.checks import time_of
from ..kernel.limits import Limits
from ..trace.text import brief, error_text
from ..views.progress import Progress
from .comparison import Comparison
from .replication import Study, Summary, check_figures, summarise
from .trial import Model, check_model
from .variants import seeds_of, variants_of

STEPS = 2_000_000  # for a run with no `until`


def compare(
    model: Model,
    /,
    seeds: Any = 20,
    until: float | None = None,
    executor: Executor | None = None,
    warmup: float = 0,
    figures: Any = None,
    limits: Limits | None = None,
    **values: Any,
) -> Comparison:
    """Run a model with every combination of the values, once for each seed.

    Each keyword is a parameter of the model, with a list of values. `policy` is the scheduler's,
    unless the model has a parameter of that name. `seeds` is a number or a list. What arrives
    before the time `warmup` is left out of the standard figures.

    Figures of your own are read after each run: from a dict or function that the model returns,
    and from `figures`, which is a function or a dict of them. Each takes the Run or nothing.

    An exception in a run is reported in its variant's row. An interrupt keeps what has finished.
    """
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
    seeds = seeds_of(seeds)
    limits = limits or Limits(steps=STEPS if until is None else None)
    result = Comparison(
        Study(model, until, warmup, figures, limits), variants_of(model, values, len(seeds)), seeds
    )
    with Progress(len(result.variants) * len(seeds), "compare") as progress:
        try:
            if executor is None:
                _run_here(result, progress)
            else:
                _run_on(executor, result, progress)
        except KeyboardInterrupt:
            result.interrupted = True
    return result


def _run_here(result: Comparison, progress: Progress) -> None:
    endless = set()
    # Seed by seed, so that an interrupt leaves every variant with runs to compare.
    for seed in result.seeds:
        for index, variant in enumerate(result.variants):
            if index not in endless:
                summary, run = result.study.replicate(variant, seed)
                result.runs.add(index, seed, summary, run)
                if summary.cut:
                    endless.add(index)
            progress.step()


def _parcels(executor: Executor, result: Comparison) -> list[Any]:
    from concurrent.futures import ThreadPoolExecutor

    import cloudpickle

    parcels = [(result.study, variant) for variant in result.variants]
    if isinstance(executor, ThreadPoolExecutor):
        return parcels  # unpickling here would rewrite the notebook's own classes
    try:
        return [cloudpickle.dumps(parcel) for parcel in parcels]
    except Exception as error:
        raise TypeError(
            f"the model cannot be sent to the executor's workers ({error_text(error)}): "
            "make that object inside the model, or compare without an executor"
        ) from error


def _run_on(executor: Executor, result: Comparison, progress: Progress) -> None:
    parcels = _parcels(executor, result)
    futures: dict[Future[Summary], tuple[int, int]] = {}
    try:
        for seed in result.seeds:
            for index, parcel in enumerate(parcels):
                futures[executor.submit(summarise, parcel, seed)] = index, seed
        for future in as_completed(futures):
            progress.step()
            index, seed = futures[future]
            if _collect(future, result, index, seed):
                for other, (variant, _) in futures.items():
                    if variant == index:
                        other.cancel()
            del futures[future]
    finally:
        for future, (index, seed) in futures.items():
            if not future.cancel() and future.done():
                _collect(future, result, index, seed)


def _collect(future: Future[Summary], result: Comparison, index: int, seed: int) -> bool:
    """Take in a run that is done, and say whether a limit cut it short."""
    if future.cancelled():
        return False
    error = future.exception()
    if isinstance(error, KeyboardInterrupt):  # Ctrl-C reaches local workers too
        result.interrupted = True
        return False
    # An error here means that the worker died, or could not unpickle the model.
    summary = future.result() if error is None else Summary("failed", error_text(error))
    result.runs.add(index, seed, summary, None)
    return summary.cut
