"""Tests as people write them. Each would really take an hour or more."""

import asyncio
import logging
import os
import random
import signal
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
import pytest_asyncio

import ipysched

HOUR = 3600
made = []


@pytest.fixture(scope="module")
def service():
    """Its thread serves every test, so it is a real one."""
    made.append(random.random())
    stop = threading.Event()
    thread = threading.Thread(target=stop.wait)
    thread.start()
    yield thread
    stop.set()
    thread.join()


@pytest.fixture
def worker():
    stop = threading.Event()
    thread = threading.Thread(target=stop.wait)
    thread.start()
    yield thread
    stop.set()
    thread.join()
    time.sleep(HOUR)


@pytest.mark.parametrize("hours", [1, 2])
def test_fixtures(service, worker, hours, ipysched_run):
    began = time.monotonic()
    time.sleep(hours * HOUR)
    assert round(time.monotonic() - began) == ipysched_run().now == hours * HOUR
    assert service.is_alive() and worker.is_alive() and len(made) == 1


def test_pytests_own_fixtures(tmp_path, capsys, caplog, monkeypatch):
    assert not [*tmp_path.iterdir()] and "SHOP" not in os.environ
    monkeypatch.setenv("SHOP", "open")
    (tmp_path / "note").touch()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(time.sleep, HOUR)
        pool.submit(print, "hello")
    logging.error("once")
    assert (capsys.readouterr().out, caplog.messages) == ("hello\n", ["once"])


@pytest_asyncio.fixture
async def ticker():
    task = asyncio.create_task(asyncio.sleep(9 * HOUR))
    yield task
    task.cancel()


@pytest.mark.asyncio
async def test_pytest_asyncio(ticker):
    await asyncio.gather(asyncio.sleep(HOUR), asyncio.sleep(HOUR))
    assert ipysched.now() == HOUR and not ticker.done()


@pytest.mark.asyncio(loop_scope="module")
@pytest.mark.parametrize("turn", [1, 2])
async def test_a_loop_that_lasts(turn):
    await asyncio.sleep(HOUR)
    assert ipysched.now() == HOUR


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.anyio
async def test_anyio():
    await anyio.sleep(HOUR)
    await anyio.to_thread.run_sync(time.sleep, HOUR)
    assert ipysched.now() == 2 * HOUR


class TestClass:
    def test_new_instance(self, worker):
        assert not vars(self)
        self.used = True


class Case(unittest.TestCase):
    def setUp(self):
        self.timer = threading.Timer(HOUR, list)
        self.timer.start()

    def tearDown(self):
        self.timer.join()

    def test_unittest(self):
        self.assertTrue(self.timer.is_alive())


class AsyncCase(unittest.IsolatedAsyncioTestCase):
    async def test_async_unittest(self):
        await asyncio.sleep(HOUR)


def test_tasklets():
    ipysched.spawn(ipysched.sleep, HOUR).join()
    assert ipysched.now() == HOUR


def test_an_interrupt_of_its_own():
    with pytest.raises(KeyboardInterrupt):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(HOUR)


@pytest.mark.unsimulated
def test_left_out():
    time.sleep(0.001)
    assert ipysched.now() == 0


@pytest.mark.skip
def test_skipped(service):
    raise AssertionError


def test_skips_itself(worker):
    pytest.skip()


@pytest.mark.xfail(strict=True)
def test_known_deadlock(worker):
    worker.join()
