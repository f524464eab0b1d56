"""Times unchanged asyncio code on the standard loop, and traced in a run, side by side."""

import asyncio
import gc
import sys
from time import process_time

from workloads import idioms, on_asyncio

from ipysched import Scheduler, spawn


def traced(clock):
    def run(main):
        with Scheduler(clock=clock) as scheduler:
            spawn(asyncio.run, main)
            assert scheduler.run().status == "finished"

    return run


RUNNERS = {"standard loop": asyncio.run, "virtual clock": traced("virtual"), "wall": traced("wall")}
NAMES = ("ping_pong", "ring", "fan_in", "buffered", "yielding", "spawning", "locks", "selecting")
WORKLOADS = {name: getattr(on_asyncio, name) for name in NAMES}
WORKLOADS |= {each.__name__: each for each in idioms.ALL}


def main(names, n=50_000, rounds=5):
    print(
        f"| µs an operation, {n:,} of them | {' | '.join(RUNNERS)} | standard ÷ virtual | ÷ wall |"
    )
    print("|---" * (len(RUNNERS) + 3) + "|")
    for name in names:
        times = {runner: [] for runner in RUNNERS}
        for _ in range(rounds):
            for runner, run in RUNNERS.items():
                gc.collect()
                start = process_time()
                run(WORKLOADS[name](n))
                times[runner].append((process_time() - start) / n * 1e6)
        best = [min(each) for each in times.values()]
        shown = " | ".join(f"{each:.2f}" for each in best)
        print(
            f"| {name} | {shown} | {best[0] / best[1]:.2f} | {best[0] / best[2]:.2f} |", flush=True
        )


if __name__ == "__main__":
    main(sys.argv[1:] or WORKLOADS)
