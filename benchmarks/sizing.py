"""Replays a log of requests with its tables, beside SimPy, and times how each table grows."""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from time import process_time

import numpy as np
import pandas as pd
import simpy

from ipysched import (
    Agent,
    Channel,
    Limits,
    Scheduler,
    Semaphore,
    arrivals,
    record,
    sleep,
    spawn,
    work,
)

WORKERS = 8


def request_log(size):
    """100 requests a second, which keep the workers 80% busy."""
    draw = np.random.default_rng(0)
    offsets = pd.to_timedelta(draw.exponential(0.01, size).cumsum(), unit="s")
    seconds = draw.exponential(0.008 * WORKERS, size)
    return pd.DataFrame({"time": pd.Timestamp("2024-03-01") + offsets, "seconds": seconds})


def ours(log):
    with Scheduler(workers=WORKERS) as scheduler:
        arrivals(lambda row: work(row.seconds), log=log, at="time")
        run = scheduler.run()
    return run.jobs.latency.quantile(0.99), run.resources.utilisation["main"]


def ours_async(log):
    async def serve(row):
        await work(row.seconds)

    with Scheduler(workers=WORKERS) as scheduler:
        arrivals(serve, log=log, at="time")
        run = scheduler.run()
    return run.jobs.latency.quantile(0.99), run.resources.utilisation["main"]


def on_simpy(log):
    env = simpy.Environment()
    pool, rows = simpy.Resource(env, WORKERS), []

    def serve(seconds):
        arrival = env.now
        with pool.request() as turn:
            yield turn
            start = env.now
            yield env.timeout(seconds)
        rows.append((arrival, start, env.now))

    def source():
        times = (log.time - log.time.min()).dt.total_seconds()
        for time, seconds in zip(times.tolist(), log.seconds.tolist(), strict=True):
            yield env.timeout(max(0, time - env.now))
            env.process(serve(seconds))

    env.process(source())
    env.run()
    jobs = pd.DataFrame(rows, columns=["arrival", "start", "end"])
    busy = (jobs.end - jobs.start).sum() / WORKERS / env.now
    return (jobs.end - jobs.arrival).quantile(0.99), busy


def measured(replay, size):
    """Return the processor time, the process's peak memory in MB, and the answers."""
    log = request_log(size)
    start = process_time()
    answers = replay(log)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return process_time() - start, peak / (1e6 if sys.platform == "darwin" else 1e3), *answers


def replays(size, rounds=2):
    print(f"| {size:,} requests | seconds | peak MB | p99 | utilisation |\n|---|---|---|---|---|")
    best = {}
    for _ in range(rounds):
        for name, replay in {"ipysched": ours, "async": ours_async, "SimPy": on_simpy}.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                row = process.submit(measured, replay, size).result()
            best[name] = min(row, best.get(name, row))
    for name, (seconds, peak, p99, busy) in best.items():
        print(f"| {name} | {seconds:.1f} | {peak:.0f} | {p99:.6f} | {busy:.6f} |", flush=True)


def mixed(size):
    """Jobs that use a semaphore, a channel of their own, a level and an agent with a backlog."""
    gate, agent = Semaphore(2), Agent()
    agent.subscribe(int, lambda number: (work(1), setattr(agent, "priority", number % 2)))
    numbers = iter(range(size))

    def job():
        number, reply = next(numbers), Channel()
        spawn(reply.send)
        reply.receive()
        with gate:
            sleep(1)
        record("number", number)
        agent.mailbox.send(number)

    arrivals(job, rate=1.1, count=size)


def service(size):
    """Requests that each wait for a part, which queues for a connection."""
    connections = Semaphore(4, "connections")

    async def query():
        async with connections:
            await sleep(0.03)

    async def handle():
        await spawn(query).join()

    arrivals(handle, rate=100, count=size)


def growth(model, sizes):
    tables = ("history", "jobs", "groups", "waits", "resources", "records", "findings", "__repr__")
    print(f"\n| µs a request | {' | '.join(tables)} |\n{'|---' * (len(tables) + 1)}|")
    for size in sizes:
        with Scheduler(seed=0, limits=Limits(events=10**8)) as scheduler:
            model(size)
            run = scheduler.run()
        times = []
        for table in tables:
            start = process_time()
            repr(run) if table == "__repr__" else getattr(run, table)
            times.append(f"{(process_time() - start) / size * 1e6:.1f}")
        print(f"| {model.__name__}, {size:,} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    replays(size)
    growth(mixed, [10_000, 40_000])
    growth(service, [size // 10, size])
