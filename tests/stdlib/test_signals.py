"""A signal that a simulated thread sends is handled at the time when it is sent."""

import _thread
import asyncio
import os
import signal
import threading
import time
from contextlib import suppress

import pytest

from ipysched import Scheduler, now

SENDERS = {
    "kill": lambda number: os.kill(os.getpid(), number),
    "pthread_kill": lambda number: signal.pthread_kill(threading.main_thread().ident, number),
    "raise_signal": lambda number: signal.raise_signal(number),
    "interrupt_main": lambda number: _thread.interrupt_main(number),
}


@pytest.fixture(params=SENDERS)
def sender(request):
    """Gives a timer that sends SIGUSR1 after a minute."""
    before = signal.getsignal(signal.SIGUSR1)
    yield threading.Timer(60, SENDERS[request.param], [signal.SIGUSR1])
    signal.signal(signal.SIGUSR1, before)


def test_handler_that_raises_ends_the_main_threads_sleep(sender):
    signal.signal(signal.SIGUSR1, lambda number, frame: 1 / 0)
    with Scheduler():
        sender.start()
        with suppress(ZeroDivisionError):
            time.sleep(3600)
        assert now() == 60


def test_handler_can_set_an_event_that_is_waited_for(sender):
    received = threading.Event()
    signal.signal(signal.SIGUSR1, lambda number, frame: received.set())
    with Scheduler():
        sender.start()
        assert (received.wait(3600), now()) == (True, 60)


@pytest.mark.parametrize("timeout", [3600, None])
def test_idle_event_loop_calls_its_handler(sender, timeout):
    async def main():
        received = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, received.set)
        sender.start()
        await asyncio.wait_for(received.wait(), timeout)
        return now()

    with Scheduler():
        assert asyncio.run(main()) == 60
