"""The command `ipysched explore program.py [args]`."""

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path
from traceback import print_exception
from typing import Any

from ..exploring.exploration import Exploration
from ..exploring.explore import explore
from ..exploring.replay import ReplayDiverged
from ..run import Run
from ..scheduler import Scheduler
from ..trace.places import without_scheduler
from ..trials.repeats import REMEDY
from ..trials.trial import NotRepeatable
from .program import Program

UNSEEN = "unseen exception"
FOR_A_PROGRAM = (
    "Each run must find its files and other programs as the last one did, and must not depend on "
    "the real time or on the order of a set of objects."
)


def search(options: argparse.Namespace, arguments: list[str]) -> tuple[int, Run | None]:
    """Print the verdict. Return the exit status, and the failing run if there is one."""
    path: Path = options.program
    sys.path.insert(0, str(path.resolve().parent))
    model = Program(path, arguments)
    names: tuple[str, ...] = "runs", "seed", "until", "steps", "trace", "preempt"
    names += "slack", "endless", "starvation"
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    try:
        if options.replay is not None:
            return _replay(model, options.replay)
        result = _explore(model, given)
    except (NotRepeatable, ReplayDiverged, ValueError) as error:
        print(f"ipysched: {str(error).replace(REMEDY, FOR_A_PROGRAM)}", file=sys.stderr)
        return 2, None
    result.doubt = result.doubt.replace(REMEDY, FOR_A_PROGRAM)
    _print_verdict(repr(result))
    if result.failure is not None:
        return 1, result.failure
    return 130 if result.interrupted else 0 if result.passed else 3, None


def _print_verdict(text: str) -> None:
    """A reader such as `head` may have gone. The exit status and `--save` must still be right."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        with open(os.devnull, "w") as nowhere:  # or Python would try again as it exits
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


def _explore(model: Program, options: dict[str, Any]) -> Exploration:
    """Import the libraries afresh for each run only if that turns out to be needed.

    The first schedule usually shows that, so it is tried alone.
    """
    with suppress(NotRepeatable):
        for given in options | {"runs": 1}, options:
            result = explore(model, **given)
            if result.doubt or any(map(model.can_import_afresh, result.first_uses)):
                break
            if given is options or result.failure or result.interrupted:
                return result
    model.afresh = True
    return explore(model, **options)


def _replay(model: Program, token: str) -> tuple[int, Run | None]:
    from ..views.interleaving import excerpt  # which needs numpy

    with Scheduler(replay=token) as scheduler:
        model()
        try:
            scheduler.run()
        except ReplayDiverged:
            raise
        except Exception as error:
            print_exception(error.with_traceback(without_scheduler(error.__traceback__)))
        run = scheduler.snapshot()
    trace, has_unseen = run.trace, any(each.kind == UNSEEN for each in run.findings)
    if run.status == "blocked" or has_unseen or "livelock" in trace.remarks:
        print(run.findings, file=sys.stderr)
    has_failed = run.status in ("failed", "blocked") or bool(trace.stuck or has_unseen)
    if has_failed:
        print(*excerpt(run.history), sep="\n", file=sys.stderr)
    return int(has_failed), run
