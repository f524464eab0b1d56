"""The speed and memory of `explore`, and how often the intervals of `compare` hold the truth."""

import gc
import time

import psutil

from ipysched import Agent, Dispatcher, Lock, schedule, sleep, spawn, stream, work
from ipysched.comparing.compare import compare
from ipysched.exploring.explore import explore

RATES = {2: 0.2, 1: 0.2, 0: 0.3}  # arrivals in a unit of time, by priority; service has mean 1


def philosophers():
    """Five who take the lower fork first, so that no schedule fails and the search goes on."""
    forks = [Lock(f"fork{seat}") for seat in range(5)]

    def dine(first, second):
        schedule()
        with forks[first]:
            schedule()
            with forks[second]:
                schedule()

    for seat in range(5):
        spawn(dine, *sorted([seat, (seat + 1) % 5]), name=f"P{seat}")


def schedules_a_second(runs=5_000):
    rates = []
    for _ in range(3):
        start = time.perf_counter()
        made = explore(philosophers, runs=runs).runs
        rates.append(made / (time.perf_counter() - start))
    return sorted(rates)[1]


def memory_held(runs=100_000):
    """Return the process's resident bytes after each tenth of one search."""
    held, made = [], 0

    def measure():
        nonlocal made
        made += 1
        if made % (runs // 10) == 0:
            gc.collect()
            held.append(psutil.Process().memory_info().rss)

    explore(philosophers, runs=runs, check=measure)
    return held


def priority_queue():
    """M/M/1 with three priorities and no preemption."""

    def source(agent, rate, draw):
        while True:
            sleep(draw.expovariate(rate))
            agent.mailbox.send(draw.expovariate(1))

    for priority, rate in RATES.items():
        agent = Agent(name=f"server{priority}", priority=priority)
        agent.subscribe(float, work)
        spawn(source, agent, rate, stream(f"load{priority}"), dispatcher=Dispatcher())


def cobham(priority):
    """Return the mean wait of one priority, by Cobham's formula."""
    residual = sum(RATES.values())  # the sum of rate × E[service²] / 2
    above = sum(rate for other, rate in RATES.items() if other > priority)
    return residual / ((1 - above) * (1 - above - RATES[priority]))


def coverage(repeats=100, seeds=10):
    """Return, by priority, in how many independent comparisons the interval holds the truth."""
    held = dict.fromkeys(RATES, 0)
    for repeat in range(repeats):
        own = range(repeat * seeds, (repeat + 1) * seeds)
        row = compare(priority_queue, seeds=own, until=5_000, warmup=250).table.iloc[0]
        for priority in RATES:
            name = f"mean_wait_p{priority}"
            held[priority] += int(abs(row[name] - cobham(priority)) <= row[f"{name}_ci"])
    return held


def main():
    print(f"explore, five philosophers: {schedules_a_second():,.0f} schedules a second")
    held = memory_held()
    print(
        f"explore, resident memory: {held[0] / 1e6:.1f} MB after 10,000 runs, "
        f"{held[-1] / 1e6:.1f} MB after 100,000, {max(held) / 1e6:.1f} MB at most"
    )
    for priority, count in coverage().items():
        print(
            f"compare, p{priority}: the 95% interval holds Cobham's {cobham(priority):.4g} "
            f"in {count} of 100 repeats"
        )


if __name__ == "__main__":
    main()
