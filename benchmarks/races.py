"""`explore` beside frontrun, on classic bugs and their mended twins, and a race in cachetools."""

import argparse
import json
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path
from statistics import median
from time import process_time

import cachetools
from classic_races import BUGS

from ipysched import explore

CASES = [(bug, mended) for bug in BUGS for mended in (False, True)]


def as_model(build):
    workers, check = build()
    for worker in workers:
        threading.Thread(target=worker).start()
    return check


def ours(build, seed=0, **options):
    result = explore(partial(as_model, build), seed=seed, **options)
    verdict = "fails" if result.failure else "exhausted" if result.exhausted else "passes"
    return verdict, result.runs


def theirs(build):
    """With its defaults, which allow two preemptions, and without repeats of a failure."""
    import frontrun

    workers = [lambda state, n=n: state[0][n]() for n in range(len(build()[0]))]
    try:
        result = frontrun.explore(
            build, workers, lambda state: state[1](), reproduce_on_failure=0, total_timeout=20
        )
    except (AttributeError, LookupError, RuntimeError):  # a thread's own, which it passes on
        return "fails", 0
    return "passes" if result.property_holds else "fails", result.num_explored


def shared_cache():
    cache = cachetools.LRUCache(maxsize=1)

    def put(key):
        cache[key] = 0

    return [partial(put, "a"), partial(put, "b")], lambda: len(cache) == 1


def measure(tool):
    """Return the verdict, the runs and the CPU seconds for each bug, and then for its twin."""
    tool(partial(BUGS[0], False))  # for its imports
    rows = []
    for bug, mended in CASES:
        began = process_time()
        rows.append((*tool(partial(bug, mended)), process_time() - began))
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        print(json.dumps(measure(theirs)))
        return
    # frontrun works only in a process that its own command has started.
    command = [Path(sys.executable).with_name("frontrun"), sys.executable, __file__, "--peer"]
    tools = {"ipysched": measure(ours)}
    peer = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    tools["frontrun"] = json.loads(peer.stdout.splitlines()[-1])
    print(" " * 43, *(f"{name:29}" for name in tools))
    for (bug, mended), *rows in zip(CASES, *tools.values(), strict=True):
        cells = (f"{said:9} {runs:5} runs {spent * 1000:5.0f} ms" for said, runs, spent in rows)
        print(f"{bug.__name__:35} {'mended' if mended else 'bug':6}", *cells, sep="  ")
    for name, rows in tools.items():
        for what, half in ("bugs", rows[::2]), ("mended twins", rows[1::2]):
            failing, seconds = sum(row[0] == "fails" for row in half), sum(row[2] for row in half)
            print(f"{name} fails {failing} of {len(half)} {what}, in {seconds:.2f} s")
        print(f"The median program takes {name} {median(row[2] for row in rows) * 1000:.1f} ms")
    seeds = options.seeds
    found = [ours(partial(bug, False), seed)[0] for bug in BUGS for seed in range(seeds)]
    print(f"On {seeds} seeds, ipysched finds {found.count('fails')} of {len(found)}.")
    print(f"\ncachetools {cachetools.__version__}, with no lock around a shared LRUCache:")
    print(explore(partial(as_model, shared_cache)))


if __name__ == "__main__":
    main()
