"""Tests that only a limit on real time can end."""

import itertools
import socket
import threading


def spin():
    for _ in itertools.count():  # test_spins
        pass  # test_spins


def test_spins():
    spin()


def test_real_call():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.recv(1)  # test_real_call


def test_last():
    assert threading.active_count() == 1
