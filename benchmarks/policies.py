"""What a step costs under each policy, with few jobs ready and with many."""

import gc
from random import Random
from time import process_time

import ipysched as ip

SIZES = 100, 100_000
STEPS = 10_000
POLICIES = [
    ip.Strict(),
    ip.Strict(preemptive=True, aging=50),
    ip.Quota(2),
    ip.Fifo(quantum=1),
    ip.Shuffle(),
    ip.ShortestFirst(preemptive=True),
    ip.EarliestDeadline(),
    ip.RateMonotonic(),
    ip.Mlfq([1, 2, 4], boost=1000),
    ip.Lottery(),
    ip.Stride(),
    ip.Fair(),
]


async def job() -> None:
    while True:
        await ip.work(1)
        await ip.schedule()


def microseconds(policy: ip.Policy, size: int) -> float:
    """Return the processor time of a step, in the best of three runs, with the trace on."""
    random = Random(0)
    with ip.Scheduler(policy, seed=0) as scheduler:
        for _ in range(size):
            time = random.uniform(1e6, 2e6)
            ip.periodic(
                job, period=time, count=1, estimate=time, priority=random.randrange(8),
                tickets=random.randint(1, 200),
            )  # fmt: skip
        scheduler.advance(None, size, 1e3)
        gc.collect()
        times = []
        for _ in range(3):
            start = process_time()
            scheduler.advance(None, STEPS, 1e3)
            times.append(process_time() - start)
    return min(times) / STEPS * 1e6


def main() -> None:
    print("| Policy |", " | ".join(f"{size:,} ready" for size in SIZES), "|\n|---|--:|--:|")
    for policy in POLICIES:
        cells = " | ".join(f"{microseconds(policy, size):.1f}" for size in SIZES)
        print(f"| `{policy}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
