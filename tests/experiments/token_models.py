"""The models of `cases/tokens-v2.jsonl`. DO NOT CHANGE THIS FILE, except to add a function.

A token counts the accesses in the bytecode, so even a harmless edit can make it diverge.

Each model notes its deeds in `log`. What it returns is its check.
"""

import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import SimpleNamespace

from ipysched import Lock, spawn

total = 0


def start(target, *names):
    threads = [threading.Thread(target=target, args=(name,), name=name) for name in names]
    for thread in threads:
        thread.start()
    return threads


def join(threads):
    for thread in threads:
        thread.join()


# Models that start threads, and return a check.


def global_counter(log):
    global total
    total = 0

    def add(name):
        global total
        total += 1
        log.append(f"{name} sees {total}")

    start(add, "a", "b", "c")
    return lambda: total == 3


def check_then_act(log):
    cache = {}

    def fill(name):
        if "key" not in cache:
            log.append(f"{name} misses")
            cache["key"] = name
        log.append(f"{name} reads {cache['key']}")

    threading.Thread(target=fill, args=("a",)).start()
    threading.Thread(target=fill, args=("b",)).start()
    return lambda: len(log) == 3


def lock_let_go_too_soon(log):
    lock, account = threading.Lock(), SimpleNamespace(balance=10)

    def withdraw(name):
        with lock:
            enough = account.balance >= 10
        if enough:
            with lock:
                account.balance -= 10
                log.append(f"{name} leaves {account.balance}")
        else:
            log.append(f"{name} is refused")

    start(withdraw, "a", "b", "c")
    return lambda: account.balance >= 0


def lock_tried(log):
    lock = threading.Lock()

    def attempt(name):
        if lock.acquire(blocking=False):
            log.append(f"{name} has it")
            lock.release()
        else:
            log.append(f"{name} gives up")

    start(attempt, "a", "b", "c")
    return lambda: not lock.locked()


def opposite_locks(log):
    first, second = threading.Lock(), threading.Lock()

    def transfer(name):
        outer, inner = (first, second) if name == "a" else (second, first)
        with outer:
            log.append(f"{name} has one")
            with inner:
                log.append(f"{name} has both")

    start(transfer, "a", "b")


def nested_rlock(log):
    lock, state = threading.RLock(), {"count": 0}

    def add(name):
        for _ in range(2):
            with lock:
                seen = state["count"]
                with lock:
                    state["count"] = seen + 1
            log.append(f"{name} saw {seen}")

    start(add, "a", "b")
    return lambda: state["count"] == 4


def condition_with_a_loop(log):
    condition, items = threading.Condition(), []

    def consume(name):
        with condition:
            while not items:
                log.append(f"{name} waits")
                condition.wait()
            log.append(f"{name} takes {items.pop()}")

    def produce(name):
        for item in 1, 2:
            with condition:
                items.append(item)
                condition.notify_all()

    start(consume, "a", "b")
    start(produce, "producer")
    return lambda: not items


def lost_notify(log):
    condition, state = threading.Condition(), SimpleNamespace(ready=False)

    def wait(name):
        if not state.ready:
            log.append("not ready")
            with condition:
                condition.wait()
        log.append("woken")

    def tell(name):
        with condition:
            state.ready = True
            condition.notify()
        log.append("told")

    start(wait, "waiter")
    start(tell, "teller")


def event_set_too_soon(log):
    ready, box = threading.Event(), {"value": None}

    def read(name):
        ready.wait()
        log.append(f"{name} reads {box['value']}")

    def write(name):
        ready.set()
        box["value"] = 1
        log.append("written")

    start(read, "a", "b")
    start(write, "writer")
    return lambda: log[0] == "written"


def two_permits(log):
    permits, inside = threading.Semaphore(2), []

    def visit(name):
        with permits:
            inside.append(name)
            log.append(f"{name} is one of {len(inside)}")
            inside.remove(name)

    start(visit, "a", "b", "c")
    return lambda: not inside


def bounded_semaphore_released_twice(log):
    permits, state = threading.BoundedSemaphore(1), {"open": True}
    permits.acquire()

    def close(name):
        if state["open"]:
            log.append(f"{name} closes")
            state["open"] = False
            try:
                permits.release()
            except ValueError:
                log.append(f"{name} is refused")

    start(close, "a", "b")
    return lambda: len(log) == 1


def barrier_rounds(log):
    barrier = threading.Barrier(2, action=lambda: log.append("action"))

    def party(name):
        for _ in range(2):
            index = barrier.wait()
            log.append(f"{name} is {index}")

    start(party, "a", "b")
    return lambda: not barrier.broken


def shared_queue(log):
    items = queue.Queue()

    def consume(name):
        log.append(f"{name} gets {items.get()}")

    def produce(name):
        items.put(name)
        log.append(f"{name} has put")

    start(consume, "a", "b")
    start(produce, "x", "y")
    return items.empty


def bounded_queue(log):
    items = queue.Queue(1)

    def produce(name):
        for number in range(2):
            items.put(f"{name}{number}")
        log.append(f"{name} is done")

    def consume(name):
        for _ in range(4):
            log.append(items.get())

    start(produce, "x", "y")
    start(consume, "consumer")
    return items.empty


def empty_then_get(log):
    items = queue.Queue()
    items.put("only")

    def drain(name):
        if not items.empty():
            log.append(f"{name} sees one")
            log.append(f"{name} gets {items.get()}")

    start(drain, "a", "b")


def simple_queue(log):
    items = queue.SimpleQueue()

    def consume(name):
        log.append(f"first {items.get()}")
        try:
            log.append(f"second {items.get_nowait()}")
        except queue.Empty:
            log.append("no second")

    start(consume, "consumer")
    start(items.put, "x", "y")
    return items.empty


def sleepers(log):
    state = {"count": 0}

    def add(name):
        time.sleep(2 if name == "late" else 1)
        state["count"] += 1
        log.append(f"{name} sees {state['count']}")

    start(add, "late", "a", "b")
    return lambda: state["count"] == 3


def timeouts_that_tie(log):
    event, items = threading.Event(), queue.Queue()

    def provide(name):
        time.sleep(1)
        event.set()
        items.put("item")

    def wait(name):
        log.append(f"event {event.wait(1)}")

    def get(name):
        try:
            log.append(items.get(timeout=1))
        except queue.Empty:
            log.append("empty")

    start(provide, "provider")
    start(wait, "waiter")
    start(get, "getter")
    return items.empty


def lock_with_a_timeout(log):
    lock = threading.Lock()

    def use(name):
        if lock.acquire(timeout=1.5):
            log.append(f"{name} has it")
            time.sleep(1)
            lock.release()
        else:
            log.append(f"{name} times out")

    start(use, "a", "b", "c")
    return lambda: not lock.locked()


def pool_left_open(log):
    state, pool = {"count": 0}, ThreadPoolExecutor(2)

    def add(name):
        state["count"] += 1
        log.append(f"{name} sees {state['count']}")

    for name in "abc":
        pool.submit(add, name)
    return lambda: state["count"] == 3


# Programs with a main that waits. The model runs it itself, or spawns it.


def joins(log):
    count = 0

    def add(name):
        nonlocal count
        count += 1
        log.append(name)

    threads = start(add, "a", "b")
    count += 10
    log.append("main")
    join(threads)
    log.append(f"count {count}")


def feeds_workers(log):
    items = queue.Queue(2)

    def consume(name):
        while (item := items.get()) is not None:
            log.append(f"{name} does {item}")
            items.task_done()

    threads = start(consume, "a", "b")
    for item in range(3):
        items.put(item)
    items.join()
    log.append("all done")
    for _ in threads:
        items.put(None)
    join(threads)


def submits(log):
    state = {"count": 0}

    def add(name):
        state["count"] += 1
        log.append(name)
        return state["count"]

    pool = ThreadPoolExecutor(2)
    futures = [pool.submit(add, name) for name in "abc"]
    log.append(f"first {futures[0].result()}")
    pool.shutdown()
    log.append(f"results {[future.result() for future in futures]}")


def maps(log):
    lock, seen = threading.Lock(), []

    def place(name):
        with lock:
            seen.append(name)
        return len(seen)

    with ThreadPoolExecutor(2) as pool:
        log.append(f"places {list(pool.map(place, 'abc'))}")
    log.append("".join(seen))


def cancels(log):
    pool = ThreadPoolExecutor(1)
    futures = [pool.submit(lambda name: log.append(name), name) for name in "abc"]
    futures[0].result()
    pool.shutdown(cancel_futures=True)
    log.append(f"cancelled {[future.cancelled() for future in futures]}")


def gathers(log):
    def slow(name):
        time.sleep(1)
        log.append(f"{name} ends")
        return name

    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(slow, name) for name in "abc"]
        log.append("".join(sorted(future.result() for future in as_completed(futures))))


def joins_with_a_timeout(log):
    def nap(name):
        time.sleep(1)
        log.append(f"{name} wakes")

    threads = start(nap, "a", "b")
    threads[0].join(1)
    log.append(f"alive {[thread.is_alive() for thread in threads]}")
    join(threads)


def joins_under_the_lock(log):
    lock = threading.Lock()

    def use(name):
        with lock:
            log.append(name)

    threads = start(use, "a")
    time.sleep(0)
    with lock:
        log.append("main")
        join(threads)


def spawned(main, log):
    spawn(main, log, name="main")


# Models for `preempt=True`.


def tasklets(log):
    state = {"count": 0}

    def add(name):
        state["count"] += 1
        log.append(f"{name} sees {state['count']}")

    for name in "abc":
        spawn(add, name, name=name)
    return lambda: state["count"] == 3


def tasklets_beside_a_thread(log):
    lock, state = Lock("lock"), SimpleNamespace(count=0)

    def add(name):
        state.count += 1
        log.append(f"{name} sees {state.count}")

    def add_with_the_lock(name):
        with lock:
            add(name)

    for name in "ab":
        spawn(add_with_the_lock, name, name=name)
    start(add, "thread")
    return lambda: state.count == 3
