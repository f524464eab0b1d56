"""Times ipysched beside its peers, interleaved in one process."""

import gc
import sys
from time import process_time

from workloads import awaited, on_asyncio, on_gevent, on_simpy, on_stackless, ours

LIBRARIES = {
    "plain": ours,
    "async": awaited,
    "stackless API": on_stackless,
    "asyncio": on_asyncio,
    "SimPy": on_simpy,
    "gevent": on_gevent,
}
PEERS = ("asyncio", "SimPy", "gevent")
WORKLOADS = (
    "ping_pong", "ring", "fan_in", "buffered", "priority_queue", "bank",
    "yielding", "timers", "spawning", "locks", "selecting",
)  # fmt: skip


def measure(workload, n, rounds):
    """Return each library's best processor time for one operation, in microseconds."""
    best = {}
    for _ in range(rounds):
        for name, library in LIBRARIES.items():
            if hasattr(library, workload):
                gc.collect()
                start = process_time()
                library.run(getattr(library, workload), n)
                took = (process_time() - start) / n * 1e6
                best[name] = min(took, best.get(name, took))
    return best


def main(workloads=WORKLOADS, n=300_000, rounds=3):
    print(f"| µs an operation, {n:,} of them | {' | '.join(LIBRARIES)} | fastest peer ÷ ipysched |")
    print("|---" * (len(LIBRARIES) + 2) + "|")
    for workload in workloads:
        best = measure(workload, n, rounds)
        peer = min(best[name] for name in PEERS if name in best)
        times = [f"{best[name]:.2f}" if name in best else "" for name in LIBRARIES]
        ratios = [f"{peer / best[name]:.1f}×" for name in best if name not in PEERS]
        print(f"| {workload} | {' | '.join(times)} | {', '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or WORKLOADS)
