"""Tests whose verdict needs more than an assertion: equal states, slow code or an unread result."""

import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import pytest

import ipysched

pytestmark = pytest.mark.explore


def take_a_lock_for_ever():
    def loop():
        while True:
            with lock:
                pass

    lock = threading.Lock()
    threading.Thread(target=loop).start()
    loop()


def wait_briefly():
    done = threading.Event()
    threading.Thread(target=done.set).start()
    assert done.wait(0.01)


def test_livelock(request, monkeypatch, caplog):
    take_a_lock_for_ever()


@pytest.mark.explore(endless=True, starvation=True)
def test_endless():
    take_a_lock_for_ever()


@pytest.mark.explore(endless=True)
class Case(unittest.TestCase):
    def test_endless_method(self):
        take_a_lock_for_ever()


def test_slow_code():
    wait_briefly()


@pytest.mark.explore(slack=0)
def test_no_slack():
    wait_briefly()


def test_unseen():
    with ThreadPoolExecutor() as pool:
        pool.submit(divmod, 1, 0)


@pytest.fixture
def notes():
    """While the test runs, only this generator's variable tells the first choice."""
    notes, first = [], ipysched.choose(0, 1)
    yield notes
    assert first + sum(notes) < 3


def test_seen_by_a_fixture_alone(notes):
    for _ in range(2):
        ipysched.sleep(1)
        notes.append(ipysched.choose(0, 1))
