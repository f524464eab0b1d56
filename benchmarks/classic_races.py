"""Classic bugs of threaded code. Each function builds one, or with `mended` its sound twin.

It returns the threads' functions, and a check of the final state.
"""

import queue
import threading
from collections import deque
from types import SimpleNamespace

BUGS = []
total = 0


def bug(function):
    BUGS.append(function)
    return function


class State:
    def __init__(self, **values):
        vars(self).update(values)


class NoLock:
    def __enter__(self): ...

    def __exit__(self, *error): ...


def guard(mended):
    return threading.Lock() if mended else NoLock()


@bug
def lost_update_of_a_global(mended):
    global total
    total, lock = 0, guard(mended)

    def add():
        global total
        with lock:
            total += 1

    return [add, add], lambda: total == 2


@bug
def lost_update_of_a_closure(mended):
    count, lock = 0, guard(mended)

    def add():
        nonlocal count
        for _ in range(2):
            with lock:
                count += 1

    return [add, add], lambda: count == 4


@bug
def word_count(mended):
    counts, lock = {}, guard(mended)

    def count():
        with lock:
            counts["the"] = counts.get("the", 0) + 1

    return [count] * 3, lambda: counts["the"] == 3


@bug
def overdraft(mended):
    account, lock = State(balance=100), threading.Lock()

    def withdraw():
        if account.balance >= 80:
            with lock:
                if not mended or account.balance >= 80:
                    account.balance -= 80

    return [withdraw, withdraw], lambda: account.balance == 20


@bug
def double_checked_lock(mended):
    s, made, lock = State(instance=None), [], threading.Lock()

    def get():
        if s.instance is None:
            with lock:
                if not mended or s.instance is None:
                    s.instance = object()
                    made.append(s.instance)

    return [get] * 3, lambda: len(made) == 1


@bug
def published_too_early(mended):
    s, seen = State(config=None), []

    def publish():
        config = {}
        if not mended:
            s.config = config
        config["port"] = 80
        s.config = config

    def use():
        if s.config is not None:
            seen.append(s.config.get("port"))

    return [publish, use], lambda: None not in seen


@bug
def used_before_it_is_set(mended):
    s, ready = State(value=None, seen=None), threading.Event()

    def produce():
        s.value = 1
        ready.set()

    def consume():
        if mended:
            ready.wait()
        s.seen = s.value

    return [produce, consume], lambda: s.seen == 1


@bug
def closed_after_the_check(mended):
    s = State(connection=SimpleNamespace(sent=0))

    def send():
        connection = s.connection
        if connection is not None:
            (connection if mended else s.connection).sent += 1

    def close():
        s.connection = None

    return [send, close], lambda: True


@bug
def pop_from_an_emptied_list(mended):
    jobs, lock = [1], guard(mended)

    def take():
        with lock:
            if jobs:
                jobs.pop()

    return [take, take], lambda: not jobs


@bug
def dict_changed_in_a_loop(mended):
    sessions = {"a": 1, "b": 2}

    def report():
        for _ in list(sessions) if mended else sessions:
            pass

    def login():
        sessions["c"] = 3

    return [report, login], lambda: True


@bug
def evicted_after_the_check(mended):
    cache = {"key": 1}

    def read():
        if mended:
            return cache.get("key")
        return cache["key"] if "key" in cache else None  # noqa: SIM401

    def evict():
        del cache["key"]

    return [read, evict], lambda: True


@bug
def audit_during_a_transfer(mended):
    s, lock = State(a=50, b=50, sum=100), threading.Lock()

    def transfer():
        with lock:
            s.a -= 10
            s.b += 10

    def audit():
        with lock if mended else NoLock():
            s.sum = s.a + s.b

    return [transfer, audit], lambda: s.sum == 100


@bug
def write_skew(mended):
    on_call, lock = [True, True], guard(mended)

    def leave(me):
        with lock:
            if on_call[1 - me]:
                on_call[me] = False

    return [lambda: leave(0), lambda: leave(1)], lambda: any(on_call)


@bug
def two_locks_for_one_variable(mended):
    s, first = State(n=0), threading.Lock()
    second = first if mended else threading.Lock()

    def add(lock):
        with lock:
            s.n += 1

    return [lambda: add(first), lambda: add(second)], lambda: s.n == 2


@bug
def lock_dropped_half_way(mended):
    s, lock = State(n=0), threading.RLock()

    def add():
        with lock if mended else NoLock():
            with lock:
                seen = s.n
            with lock:
                s.n = seen + 1

    return [add, add], lambda: s.n == 2


@bug
def freed_twice(mended):
    s, lock = State(references=2, freed=0), threading.Lock()

    def drop():
        with lock:
            s.references -= 1
            left = s.references
        if not (left if mended else s.references):
            s.freed += 1

    return [drop, drop], lambda: s.freed == 1


@bug
def over_capacity(mended):
    buffer, lock = deque(), guard(mended)

    def offer():
        with lock:
            if len(buffer) < 2:
                buffer.append(0)

    return [offer] * 3, lambda: len(buffer) == 2


@bug
def locks_in_opposite_orders(mended):
    a, b = threading.Lock(), threading.Lock()

    def both(first, second):
        with first, second:
            pass

    return [lambda: both(a, b), lambda: both(a, b) if mended else both(b, a)], lambda: True


@bug
def five_philosophers(mended):
    forks, meals = [threading.Lock() for _ in range(5)], [0] * 5

    def dine(me):
        first, second = me, (me + 1) % 5
        if mended and first > second:
            first, second = second, first
        with forks[first], forks[second]:
            meals[me] += 1

    return [lambda me=me: dine(me) for me in range(5)], lambda: meals == [1] * 5


@bug
def lost_wakeup(mended):
    s, changed = State(ready=False), threading.Condition()

    def wait():
        if not s.ready:
            with changed:
                if not (mended and s.ready):
                    changed.wait()

    def signal():
        with changed:
            s.ready = True
            changed.notify()

    return [wait, signal], lambda: True


@bug
def wait_without_a_loop(mended):
    items, changed = [], threading.Condition()

    def consume():
        with changed:
            while not items:
                changed.wait()
                if not mended:
                    break
            items.pop()

    def produce():
        for _ in range(2):
            with changed:
                items.append(0)
                changed.notify_all()

    return [produce, consume, consume], lambda: not items


@bug
def get_after_empty(mended):
    jobs, lock = queue.Queue(), guard(mended)
    jobs.put(1)

    def work():
        with lock:
            if not jobs.empty():
                jobs.get()

    return [work, work], jobs.empty


@bug
def semaphore_with_one_permit_too_many(mended):
    s, permits = State(n=0), threading.Semaphore(1 if mended else 2)

    def add():
        with permits:
            s.n += 1

    return [add, add], lambda: s.n == 2


@bug
def a_b_a(mended):
    """A stack whose pop compares only the top, which has been taken off and put back."""
    s, below, lock = State(top="a", version=0), {"a": "b", "b": None}, threading.Lock()
    taken = []

    def pop():
        with lock:
            top, version = s.top, s.version
            rest = below.get(top)
        with lock:
            if top and s.top == top and not (mended and s.version != version):
                s.top, s.version = rest, s.version + 1

    def shuffle():
        with lock:
            if s.top == "a":
                taken.append("b")
                below["a"], s.version = None, s.version + 1

    return [pop, shuffle], lambda: s.top not in taken
