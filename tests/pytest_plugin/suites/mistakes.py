import threading

import pytest

calls = []


@pytest.mark.explore(run=5)
def test_unknown_option():
    pass


@pytest.mark.explore(runs=0)
def test_bad_value():
    pass


@pytest.mark.explore(executor=None)
def test_executor():
    pass


@pytest.mark.simulate(replay="nonsense")
def test_bad_token():
    pass


@pytest.mark.explore
def test_keeps_state():
    calls.append(threading.Lock())
    for lock in calls:
        threading.Thread(target=lock.locked).start()


def test_not_simulated(ipysched_run):
    pass


def test_last():
    pass
