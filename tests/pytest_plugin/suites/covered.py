import threading
import time

import pytest


@pytest.fixture
def results():
    results = []
    yield results
    time.sleep(0.001)
    results.clear()


def work(results):
    time.sleep(0.001)
    results.append("done")


def test_it(results):
    thread = threading.Thread(target=work, args=[results])
    thread.start()
    thread.join()
    if not results:
        raise AssertionError
    results.append("checked")
