"""Tests that go wrong. The comment on a line names the test whose failure must show that line."""

import asyncio
import os
import queue
import socket
import threading
import time
import unittest

import pytest

import ipysched


@pytest.fixture(autouse=True)
def tidy(monkeypatch):
    """The next test fails unless this one's teardown has been done, waits and all."""
    assert "BUSY" not in os.environ and not os.path.exists("busy")
    monkeypatch.setenv("BUSY", "yes")
    os.mkdir("busy")
    yield
    time.sleep(3600)
    os.rmdir("busy")


def test_deadlock():
    def transfer(source, target):
        with source:
            time.sleep(1)
            target.acquire()  # test_deadlock

    a, b = threading.Lock(), threading.Lock()
    threading.Thread(target=transfer, args=(a, b)).start()
    transfer(b, a)


def test_thread_left_waiting():
    def consume():
        queue.Queue().get()  # test_thread_left_waiting

    threading.Thread(target=consume).start()


@pytest.mark.asyncio
async def test_async_deadlock():
    await asyncio.Event().wait()  # test_async_deadlock


@pytest.mark.asyncio
async def test_socket():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        await asyncio.open_connection(sock=ours)  # test_socket


@pytest.mark.simulate(steps=200)
def test_endless():
    while True:
        time.sleep(1)  # test_endless


def test_tasklet_raises():
    def divide():
        return 1 / 0  # test_tasklet_raises

    ipysched.spawn(divide).join()


class Case(unittest.TestCase):
    def test_unittest_deadlock(self):
        threading.Event().wait()  # test_unittest_deadlock


@pytest.fixture
def stuck_in_setup():
    threading.Event().wait()  # test_setup


def test_setup(stuck_in_setup):
    pass


@pytest.fixture
def stuck_in_teardown():
    yield
    threading.Event().wait()  # test_teardown


def test_teardown(stuck_in_teardown):
    pass


@pytest.fixture(scope="module")
def broken():
    raise OSError("no database")  # test_wide_fixture


def test_wide_fixture(broken):
    pass


def test_last():
    pass
