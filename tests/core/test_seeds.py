"""A seed reaches `random` and numpy, and nobody else's draws disturb a run."""

import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from random import random as chance
from random import shuffle

import numpy as np
from numpy.random import normal

from ipysched import Scheduler, sleep, spawn, unsimulated


def draws(seed, between=lambda: None, pauses=()):
    drawn = []

    def body():
        for _ in range(5):
            shuffle(order := [*range(9)])
            drawn.append((random.random(), random.gauss(), np.random.normal(), order))
            with unsimulated():
                between()
            sleep(1)

    with Scheduler(seed=seed) as scheduler:
        spawn(body)
        for until in *pauses, None:
            scheduler.run(until=until)
    return drawn


def test_a_seed_reaches_functions_that_were_imported_by_name():
    with Scheduler(seed=7):
        assert (chance(), normal()) == (
            random.Random(7).random(),
            np.random.RandomState(7).normal(),
        )


def test_a_run_leaves_the_generators_as_it_found_them():
    random.seed(1), np.random.seed(1), normal()
    assert draws(2**70) == draws(2**70, pauses=[0.5, 2.5]) != draws(0)
    assert (chance(), normal()) == (random.Random(1).random(), np.random.RandomState(1).randn(2)[1])


def test_a_scheduler_inside_another_takes_nothing_from_it():
    with Scheduler(seed=3):
        first = random.random()
        inner = draws(4)
        second = random.random()
    alone = random.Random(3)
    assert (first, second, inner) == (alone.random(), alone.random(), draws(4))


def test_another_thread_that_draws_does_not_disturb_a_run():
    def draw():
        return random.random(), random.choice(range(99)), np.random.rand(), random.seed(0)

    with ThreadPoolExecutor(1) as other:
        other.submit(int).result()
        assert draws(1, lambda: other.submit(draw).result()) == draws(1)
    assert random.random == chance


def test_seeded_schedulers_on_two_threads_each_draw_as_when_alone():
    in_step = threading.Barrier(2, timeout=30)
    with ThreadPoolExecutor(2) as pool:
        together = [*pool.map(draws, [1, 2], [in_step.wait] * 2)]
    assert together == [draws(1), draws(2)]


def test_a_seed_reaches_a_numpy_that_is_first_imported_in_the_run():
    program = """
from ipysched import Scheduler, spawn
def draw():
    import numpy
    print(numpy.random.random())
for _ in range(2):
    with Scheduler(seed=3) as scheduler:
        spawn(draw)
        scheduler.run()
"""
    first, second = subprocess.check_output([sys.executable, "-c", program]).split()
    assert first == second
