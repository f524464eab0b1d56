"""Times the magics in real kernels: `python benchmarks/magics.py`."""

import sys
from pathlib import Path
from statistics import median
from time import perf_counter

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.kernel import Kernel

ROUNDS = 5
BODIES = {
    "arithmetic": "total = 0\nfor i in range(2_000_000):\n    total += i % 7",
    "schedule()": "for _ in range(300_000):\n    schedule()",
}


def seconds(kernel, code):
    """Return the time from sending a cell to having all of its output."""
    start = perf_counter()
    kernel.run(code)
    return perf_counter() - start


def loading():
    times = []
    for _ in range(ROUNDS):
        with Kernel() as kernel:
            kernel.run("pass")
            times.append(seconds(kernel, "%load_ext ipysched"))
    print(f"%load_ext: {median(times):.3f} s")


def showing(kernel):
    kernel.run("%scheduler reset\n%channel ch")
    kernel.run("%%tasklet C --count 5\nprint(ch.receive())")
    kernel.run("%%tasklet S\nfor job in range(5):\n    ch.send(job)\n    work(0.5)")
    first, *warm = (seconds(kernel, "%run_scheduler") for _ in range(1 + ROUNDS))
    print(f"a tutorial's %run_scheduler, shown: {median(warm):.3f} s (the first: {first:.2f} s)")


def body_against_function(kernel, name, body):
    indented = body.replace("\n", "\n    ")
    ways = [f"%%tasklet T\n{body}", f"%%setup\ndef T():\n    {indented}\nspawn(T)"]
    best = [float("inf")] * 2
    for _ in range(ROUNDS):
        for index, cell in enumerate(ways):
            kernel.run("%scheduler reset")
            kernel.run(cell)
            best[index] = min(best[index], seconds(kernel, "run = %run_scheduler"))
    print(f"{name}: a %%tasklet body takes {best[0] / best[1]:.2f} times as long as a function")


def copies(kernel):
    for count in 10_000, 100_000:
        kernel.run("%scheduler reset")
        kernel.run(f"%%tasklet T --count {count}\nsleep(1)")
        print(f"--count {count:,}: {seconds(kernel, 'run = %run_scheduler'):.2f} s")


def main():
    loading()
    with Kernel() as kernel:
        kernel.run("%load_ext ipysched\nfrom ipysched import schedule, sleep, spawn, work")
        showing(kernel)
        for name, body in BODIES.items():
            body_against_function(kernel, name, body)
        copies(kernel)


if __name__ == "__main__":
    main()
