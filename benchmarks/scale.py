"""How time and memory grow, and how runaway models end."""

import gc
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from workloads import ours

from ipysched import (
    Agent,
    Channel,
    Event,
    LimitExceeded,
    Limits,
    Mailbox,
    Scheduler,
    drop_oldest,
    schedule,
    spawn,
    work,
)
from ipysched.views.plots import still


def impatient(n):
    """Tasklets that give up on one channel, in random order."""
    channel = Channel()

    def wait():
        with suppress(TimeoutError):
            channel.receive(timeout=1 + random.random())

    for _ in range(n):
        spawn(wait)


def channels(n):
    links = [Channel(capacity=1) for _ in range(n)]
    spawn(lambda: [link.send(1) for link in links])
    spawn(lambda: [link.receive() for link in links])


def agents(n):
    news = Mailbox()
    for i in range(n):
        Agent(priority=i % 8).subscribe(int, work, news)
    news.send(1)


def backlog(n):
    """Three bands are filled at once, and one agent among them evicts its oldest."""
    crowd = [Agent(priority=priority) for priority in (0, 1, 2, 0)]
    for agent in crowd:
        agent.subscribe(int, work)
    crowd[-1].limit(int, n // 8, drop_oldest)
    for i in range(n):
        crowd[i % 4].mailbox.send(1)


GROWTH = {
    "events, of channels": (ours.ping_pong, 25_000),
    "events, of agents": (ours.priority_queue, 14_000),
    "events, of locks": (ours.locks, 16_000),
    "tasklets": (impatient, 5_000),
    "channels": (channels, 5_000),
    "agents": (agents, 2_000),
    "backlog": (backlog, 20_000),
}
STAGES = {
    "tables": lambda run: (run.events, run.slices, run.messages, run.stats, run.bands),
    "findings": lambda run: run.findings,
    "why": lambda run: run.why(run.history.names[1]),
    "summary": repr,
    "picture": lambda run: still(run.history),
}


def stage_times(model, n):
    """Time the run, then each stage on a fresh copy of it, so that each includes the decoding."""
    gc.collect()
    start = process_time()
    with Scheduler(seed=1) as scheduler:
        model(n)
        run = scheduler.run()
    times = [process_time() - start]
    for stage in STAGES.values():
        fresh, start = type(run)(run.trace), process_time()
        stage(fresh)
        times.append(process_time() - start)
    return len(run.history.events), times


def growth():
    stage_times(ours.ping_pong, 100)  # the imports
    print(f"| Seconds, then with ten times the | events | run | {' | '.join(STAGES)} |")
    print("|---" * (len(STAGES) + 3) + "|")
    for name, (model, n) in GROWTH.items():
        (_, small), (events, large) = stage_times(model, n), stage_times(model, 10 * n)
        cells = [f"{a:.2f}, {b:.2f}" for a, b in zip(small, large, strict=True)]
        print(f"| {name} | {events:,} | {' | '.join(cells)} |", flush=True)


def peak_megabytes():
    """Linux only: `getrusage` would count the parent's peak too."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def ten_million(workload, n):
    before = peak_megabytes()
    with Scheduler(seed=1) as scheduler:
        getattr(ours, workload)(n)
        run = scheduler.run()
    traced = peak_megabytes() - before
    served = run.bands.served.sum(), run.stats.slices.sum()
    events = len(run.history.events)
    return (
        f"{workload}: {events:,} events, {traced * 2**20 / events:.0f} bytes each; "
        f"peak {peak_megabytes():.0f} MB with run.stats and run.bands ({served[1]:,} slices)"
    )


def crowd(n):
    """Async tasklets that all wait at once."""

    async def wait(event):
        await event.wait()

    start = process_time()
    with Scheduler() as scheduler:
        event = Event()
        for _ in range(n):
            spawn(wait, event)
        spawn(event.set, at=1)
        assert scheduler.run().status == "finished"
    return f"{n:,} waiting: {process_time() - start:.2f} s, peak {peak_megabytes():.0f} MB"


@dataclass
class Order:
    item: str
    price: float


MESSAGES = [1, "tea", (1, "tea"), {"id": 1, "item": "tea"}, Order("tea", 1.5), np.zeros(1000)]


def send_each(message, n=100_000):
    """Return the microseconds for a message that is sent to a `for` loop."""
    start = process_time()
    with Scheduler() as scheduler:
        channel = Channel()
        spawn(lambda: [channel.send(message) for _ in range(n)] and channel.close())
        spawn(lambda: sum(1 for _ in channel))
        assert scheduler.run().status == "finished"
    return (process_time() - start) / n * 1e6


def forever(action, *args):
    while True:
        action(*args)


def spawn_a_waiter(channel):
    spawn(channel.receive)
    schedule()


RUNAWAYS = {
    "yields": lambda: spawn(forever, schedule),
    "works": lambda: spawn(forever, lambda: work(1)),
    "prints": lambda: spawn(forever, lambda: print("again")),
    "spawns": lambda: spawn(forever, lambda: spawn(int)),
    "spawns tasklets that block": lambda: spawn(forever, spawn_a_waiter, Channel()),
    "sends to a slow agent": lambda: spawn(forever, ours.Server().mailbox.send, ours.Job()),
    "has a periodic timer": lambda: ours.Server().mailbox.send(ours.Job(), period=2),
}


def runaway(name):
    start = perf_counter()
    limits = Limits(steps=1_000_000, printed=1_000_000)  # the magics'
    with Scheduler(limits=limits) as scheduler, open(os.devnull, "w") as sink:
        RUNAWAYS[name]()
        with suppress(LimitExceeded), redirect_stdout(sink):
            scheduler.advance()
        run = scheduler.snapshot()
        headline = repr(run).splitlines()[0]
        still(run.history)
        took = perf_counter() - start
    return f"| {name} | {took:.1f} s | {peak_megabytes():.0f} MB | {headline[:110]} |"


def alone(function, *args):
    """Call a function in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print(pool.submit(function, *args).result(), flush=True)


PROGRAM = """\
import sys, stackless
ch, n = stackless.channel(), int(sys.argv[1])
stackless.tasklet(lambda: [ch.send(i) for i in range(n)])()
stackless.tasklet(lambda: sum(ch.receive() for _ in range(n)))()
stackless.run()
"""


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "program.py").write_text(PROGRAM)
        for n in 10, 1_000_000:
            for save in [], ["--save", "run.html"], ["--save", "run.json"], ["--save", "run.png"]:
                line = ["run", *save, "program.py", str(n)]
                start = perf_counter()
                subprocess.run(
                    [sys.executable, "-m", "ipysched", *line],
                    cwd=folder,
                    check=True,
                    capture_output=True,
                )
                print(f"ipysched {' '.join(line)}: {perf_counter() - start:.2f} s", flush=True)


def main():
    growth()
    for message in MESSAGES:
        print(f"{type(message).__name__}: {min(send_each(message) for _ in range(3)):.1f} µs")
    for workload, n in (
        ("ping_pong", 2_500_000),
        ("priority_queue", 1_430_000),
        ("spawning", 2_500_000),
    ):
        alone(ten_million, workload, n)
    for n in 100_000, 1_000_000:
        alone(crowd, n)
    for name in RUNAWAYS:
        alone(runaway, name)
    command_line()


if __name__ == "__main__":
    main()
