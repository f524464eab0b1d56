"""Makes the runs of a comparison, here or on an executor, and checks that they repeat."""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from contextlib import contextmanager
from functools import partial
from math import isclose, isnan, nan
from typing import Any

from ..host import patches
from ..trace.text import error_text
from ..trials.packing import dumps
from ..trials.repeats import REMEDY, blame
from ..trials.trial import NotRepeatable
from ..views.progress import Progress
from .outside import Outside
from .replication import Study, summarise
from .results import Results
from .summary import Summary
from .variants import Variant


@contextmanager
def trying(result: Results, executor: Executor | None) -> Iterator[Callable[[range], None]]:
    """Give a function that runs the variants at some positions. At the end, check that they repeat.

    An interrupt ends the block, and is noted in the result.
    """
    study = result.study
    roots = {"the model": study.model, "figures": study.figures}
    outside = Outside(roots | getattr(study.model, "watched", {}))
    with patches.held(), Progress(len(result.variants) * len(result.seeds), "compare") as progress:
        try:
            if executor is None:
                yield partial(_run_here, result, progress)
            else:
                _check_executor(executor)
                yield partial(_run_on, executor, result, progress)
            _check_repeats(result, executor, outside)
        except KeyboardInterrupt:
            result.interrupted = True


def _check_executor(executor: Executor) -> None:
    try:
        executor.submit(int).result()
    except BrokenExecutor as error:
        raise RuntimeError(
            f"the executor's workers cannot start ({error_text(error)}). Where processes are "
            "spawned, each imports the script again: put the pool and compare() under "
            '`if __name__ == "__main__":`. A pool that has broken once must be made afresh.'
        ) from error


def _check_repeats(result: Results, executor: Executor | None, outside: Outside) -> None:
    """What a run leaves behind shows most in the first one, made again after all the others."""
    sound = [
        (variant, seed, summaries[seed])
        for seed in result.seeds
        for variant, summaries in zip(result.variants, result.runs.summaries, strict=True)
        if seed in summaries and summaries[seed].error is None
    ]
    if not sound or result.interrupted:
        return
    variant, seed, first = sound[0]
    if executor is None:
        again = result.study.replicate(variant, seed)
    else:
        future = executor.submit(summarise, _parcel(executor, result.study, variant), seed)
        if isinstance(future.exception(), BrokenExecutor):
            return  # the row of the run that broke it says so
        again = future.result()
    if difference := _difference(first, again):
        raise NotRepeatable(
            f"{variant.name} does not repeat itself: with seed {seed}, {difference} when it was "
            f"run again. {blame(outside.changed())}{REMEDY}"
        )


def _difference(first: Summary, again: Summary) -> str | None:
    if again.error is not None:
        return f"it failed ({again.error})"
    for name, value in first.own.items():
        other = again.own.get(name, nan)
        if not isclose(value, other) and not (isnan(value) and isnan(other)):
            return f"the figure {name!r} was {value:.10g} at first, and {other:.10g}"
    return None if first.fingerprint == again.fingerprint else "its schedule was another"


def _run_here(result: Results, progress: Progress, positions: range) -> None:
    endless = set()
    # Seed by seed, so that an interrupt leaves every variant with runs to compare.
    for seed in result.seeds:
        for index in positions:
            if index not in endless:
                summary = result.study.replicate(result.variants[index], seed)
                result.runs.add(index, seed, summary)
                if summary.cut:
                    endless.add(index)
            progress.step()


def _parcel(executor: Executor, study: Study, variant: Variant) -> Any:
    from concurrent.futures import ThreadPoolExecutor

    if isinstance(executor, ThreadPoolExecutor):
        return study, variant  # unpickling here would rewrite the notebook's own classes
    try:
        return dumps((study, variant))
    except Exception as error:
        raise TypeError(
            f"the model cannot be sent to the executor's workers ({error_text(error)}): "
            "make that object inside the model, or compare without an executor"
        ) from error


def _run_on(executor: Executor, result: Results, progress: Progress, positions: range) -> None:
    parcels = {at: _parcel(executor, result.study, result.variants[at]) for at in positions}
    futures: dict[Future[Summary], tuple[int, int]] = {}
    try:
        for seed in result.seeds:
            for index, parcel in parcels.items():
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


def _collect(future: Future[Summary], result: Results, index: int, seed: int) -> bool:
    """Take in a run that is done, and say whether a limit cut it short."""
    if future.cancelled():
        return False
    error = future.exception()
    if isinstance(error, KeyboardInterrupt):  # Ctrl-C reaches local workers too
        result.interrupted = True
        return False
    # An error here means that the worker died, or could not unpickle the model.
    summary = future.result() if error is None else Summary("failed", error_text(error))
    result.runs.add(index, seed, summary)
    return summary.cut
