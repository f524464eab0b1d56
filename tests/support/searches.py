"""What the tests of `explore` share."""

import runpy
import threading
from pathlib import Path
from types import SimpleNamespace

from ipysched import Scheduler

ROOT = Path(__file__).parents[2]
book = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "textbook.py")))


def start(*functions, **options):
    for function in functions:
        threading.Thread(target=function, **options).start()


def replayed(model, found):
    with Scheduler(replay=found.failure.token) as scheduler:
        model()
        return scheduler.run()
