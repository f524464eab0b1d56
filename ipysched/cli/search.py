"""The command `ipysched explore program.py [args]`."""

import argparse
import sys
from pathlib import Path
from traceback import print_exception

from ..exploring.explore import explore
from ..exploring.replay import ReplayDiverged
from ..run import Run
from ..scheduler import Scheduler
from ..trace.places import without_scheduler
from ..trials.trial import NotRepeatable
from .program import Program


def search(options: argparse.Namespace, arguments: list[str]) -> tuple[int, Run | None]:
    """Print the verdict. Return the exit status, and the failing run if there is one."""
    path: Path = options.program
    sys.path.insert(0, str(path.resolve().parent))
    model = Program(path, arguments)
    names = "runs", "seed", "until", "steps", "trace", "preempt"
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    try:
        if options.replay is not None:
            return _replay(model, options.replay)
        result = explore(model, **given)
    except (NotRepeatable, ReplayDiverged, ValueError) as error:
        print(f"ipysched: {error}", file=sys.stderr)
        return 2, None
    print(repr(result))
    if result.failure is not None:
        return 1, result.failure
    return 130 if result.interrupted else 3 if result.inconclusive else 0, None


def _replay(model: Program, token: str) -> tuple[int, Run | None]:
    with Scheduler(replay=token) as scheduler:
        model()
        try:
            scheduler.run()
        except ReplayDiverged:
            raise
        except Exception as error:
            print_exception(error.with_traceback(without_scheduler(error.__traceback__)))
        run = scheduler.snapshot()
    if run.status == "blocked":
        print(run.findings, file=sys.stderr)
    return int(run.status in ("failed", "blocked") or bool(run.trace.stuck)), run
