"""What `explore` proves of the textbook's algorithms, checked against SPIN and real threads."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path
from random import Random
from time import process_time, sleep

from classic_races import BUGS
from textbook import MODELS

from ipysched import explore

PROMELA = Path(__file__).with_name("textbook.pml")


def verdict_of(result):
    if result.failure is None:
        return None if result.exhausted else "no proof"
    return "assertion" if isinstance(result.error, AssertionError) else "never ends"


def spins_faults(name):
    """Return each kind of fault that SPIN finds. A model can have both, and `explore` reports one.

    In Promela a thread that spins is blocked, so a livelock is an invalid end state.
    """
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, capture_output=True, text=True, check=True)
        shutil.copy(PROMELA, folder)
        run(["spin", f"-D{re.sub(r'[ ,]+', '_', name).upper()}", "-a", PROMELA.name])
        run(["gcc", "-w", "-DSAFETY", "-o", "pan", "pan.c"])
        ignoring_the_other = {"assertion": "-E", "never ends": "-A"}
        return [
            fault
            for fault, option in ignoring_the_other.items()
            if "errors: 0" not in run(["./pan", option], check=False).stdout
        ]


def textbook():
    print(f"{'':28} {'ipysched':11} {'SPIN':21}   runs  states  CPU s")
    for name, (model, fault) in MODELS.items():
        began = process_time()
        result = explore(model)
        spent, ours = process_time() - began, verdict_of(result)
        theirs = spins_faults(name) or [None]
        said = ", ".join(each or "sound" for each in theirs)
        figures = f"{result.runs:6} {result.states:7} {spent:6.2f}"
        print(f"{name:28} {ours or 'sound':11} {said:21} {figures}", flush=True)
        assert ours in theirs and fault in theirs


def ending_of(check, workers):
    """Return all the plain values that a program's functions can reach."""

    def plain(value, depth=4):
        if isinstance(value, dict):
            return {key: plain(each, depth) for key, each in value.items()}
        if type(value).__name__ in ("list", "deque"):
            return [plain(each, depth) for each in value]
        if depth and type(value).__name__ in ("State", "SimpleNamespace"):
            return plain(vars(value), depth - 1)
        if depth and getattr(value, "__closure__", None):
            return [plain(cell.cell_contents, depth - 1) for cell in value.__closure__]
        return value if isinstance(value, int | str | None) else type(value).__name__

    return repr((check(), [plain(each) for each in (check, *workers)]))


def start(bug, endings, wrap=lambda worker: worker):
    workers, check = bug(True)
    threads = [threading.Thread(target=wrap(worker)) for worker in workers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    endings.add(ending_of(check, workers))


def jostled(worker, random):
    """A short thread would end within its first turn, so it offers the GIL at random lines."""

    def trace(frame, event, argument):
        frame.f_trace_opcodes = True
        if random() < 0.1:
            sleep(1e-6)
        return trace

    def run():
        sys.settrace(trace)
        worker()

    return run


def real_threads(times):
    """Run each sound program for real. Every ending must be one that the search has seen."""
    errors, interval, wrap = [], sys.getswitchinterval(), partial(jostled, random=Random(0).random)
    threading.excepthook = errors.append
    sys.setswitchinterval(1e-6)
    searched = met = 0
    for bug in BUGS:
        seen, real = set(), set()
        assert explore(partial(start, bug, seen)).exhausted
        for _ in range(times):
            start(bug, real, wrap)
        assert real <= seen, (bug.__name__, real - seen)
        searched, met = searched + len(seen), met + len(real)
    sound = [model for model, fault in MODELS.values() if fault is None]
    for model in sound * times:
        model()
    sys.setswitchinterval(interval)
    assert not errors, errors[0]
    print(
        f"{len(BUGS)} sound programs ran {times:,} times each on real threads. They came to {met} "
        f"of the {searched} endings that the search saw, and to no other.\n"
        f"{len(sound)} sound algorithms ran as often, and none failed."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=300, help="to run each on real threads")
    options = parser.parse_args()
    if not shutil.which("spin"):
        sys.exit("This needs SPIN on the PATH. On Debian, its package is called spin.")
    textbook()
    real_threads(options.times)


if __name__ == "__main__":
    main()
