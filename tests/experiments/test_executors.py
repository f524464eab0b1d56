import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from experiments.models import server
from pandas.testing import assert_frame_equal

from ipysched import Limits, spawn, work
from ipysched.comparing.compare import compare

# As a notebook defines it: in a `__main__` that no worker can import.
CELL = """
import random
from dataclasses import dataclass
from random import random as chance, uniform
import numpy as np
from numpy.random import normal
from ipysched import *

jobs = Channel("jobs", capacity=100)
SIZE = 0.8

@dataclass
class Job:
    size: float

class Lowest(Policy):
    def pick(self, bands):
        return bands[-1]

def model(rate):
    sizes = []
    def source():
        while True:
            sleep(stream("arrivals").expovariate(rate))
            noise = chance() + uniform(0, 1) + abs(normal()) + np.random.rand()
            jobs.send(Job(random.expovariate(1 / SIZE) + noise / 100))
    def worker():
        for job in jobs:
            sizes.append(job.size)
            work(job.size)
    spawn(source, dispatcher=Dispatcher())
    spawn(worker)
    spawn(worker, priority=1)
    return {"size": sizes}
"""


def check_equals_serial(executor):
    notebook = {"__name__": "__main__"}
    exec(CELL, notebook)
    options = {"rate": [0, 0.5, 1], "policy": ["fifo", notebook["Lowest"]], "seeds": 3, "until": 30}
    serial = compare(notebook["model"], **options)
    spread = compare(notebook["model"], executor=executor, **options)
    assert spread.table["runs"].tolist() == [0, 0, 3, 3, 3, 3]
    assert_frame_equal(spread.table, serial.table, check_exact=True)
    assert repr(spread) == repr(serial)
    assert spread.runs[-1].events.equals(serial.runs[-1].events)

    endless = {"rate": 1, "seeds": 8, "limits": Limits(steps=200)}
    spread = compare(notebook["model"], executor=executor, **endless)
    assert_frame_equal(spread.table, compare(notebook["model"], **endless).table)


def processes():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


def test_process_pool_gives_the_serial_table():
    with processes() as executor:
        check_equals_serial(executor)


def test_dask_cluster_gives_the_serial_table():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        check_equals_serial(client.get_executor())

        # Runs this long are under way while the worker's own thread draws from `random`.
        def model():
            spawn(lambda: [work(random.expovariate(1)) for _ in range(30_000)])

        spread = compare(model, seeds=12, executor=client.get_executor())
        assert_frame_equal(spread.samples, compare(model, seeds=12).samples, check_exact=True)


def test_threads_do_not_share_random_numbers_or_lose_stdout():
    stdout = sys.stdout
    options = {"load": [0.5, 0.9], "seeds": 4, "until": 3000}
    with ThreadPoolExecutor(4) as executor:
        spread = compare(server, executor=executor, **options)
    assert sys.stdout is stdout
    assert_frame_equal(spread.table, compare(server, **options).table, check_exact=True)


def test_interrupt_keeps_what_has_finished_and_cancels_the_rest():
    calls, over = [], threading.Event()

    def model():
        calls.append(spawn(int))
        if len(calls) == 4:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            over.wait(60)

    with ThreadPoolExecutor(1) as executor:
        result = compare(model, executor=executor)
        over.set()
    assert result.interrupted
    assert len(calls) <= 5  # one more may have been on its way in
    assert result.table["runs"].tolist() == [3]


def test_model_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with processes() as executor, pytest.raises(TypeError, match="inside the model"):
        compare(lambda: spawn(lock.locked), executor=executor)


def test_a_script_whose_workers_cannot_start_fails_and_says_why(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import multiprocessing, concurrent.futures, ipysched\n"
        "pool = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context('spawn'))\n"
        "ipysched.compare(lambda: ipysched.spawn(int), executor=pool)\n"
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert 'compare() under `if __name__ == "__main__":`' in result.stderr


def test_worker_that_dies_is_reported_in_the_row():
    with processes() as executor:
        table = compare(lambda: os._exit(1), seeds=1, executor=executor).table
    assert "BrokenProcessPool" in table["error"].iloc[0]
