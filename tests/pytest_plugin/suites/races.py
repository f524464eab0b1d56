"""Tests that pass in the default order. Each run of one adds its name to the file `runs`."""

import threading
import unittest

import pytest


class Account:
    def __init__(self):
        self.balance, self.lock = 0, threading.Lock()

    def deposit(self):
        self.balance += 10

    def deposit_safely(self):
        with self.lock:
            self.deposit()


def twice(function):
    threads = [threading.Thread(target=function) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


@pytest.fixture
def account(request):
    with open("runs", "a") as runs:
        print(request.node.name, file=runs)
    return Account()


@pytest.mark.explore
@pytest.mark.parametrize("way", ["deposit", "deposit_safely"])
def test_deposits(account, way):
    twice(getattr(account, way))
    print("the balance is", account.balance)
    assert account.balance == 20


@pytest.mark.explore(runs=1)
def test_too_few_runs(account):
    twice(account.deposit)
    assert account.balance == 20


@pytest.mark.explore
def test_thread_raises(account):
    def deposit():
        before = account.balance
        account.deposit()
        assert account.balance == before + 10

    twice(deposit)


@pytest.mark.explore
def test_subtest(account, subtests):
    twice(account.deposit)
    with subtests.test("the balance"):
        assert account.balance == 20


@pytest.mark.explore
class Case(unittest.TestCase):
    def test_unittest(self):
        account = Account()
        twice(account.deposit)
        self.assertEqual(account.balance, 20)


def test_unmarked(account):
    twice(account.deposit)
    assert account.balance == 20


def test_no_threads(account):
    account.deposit()
