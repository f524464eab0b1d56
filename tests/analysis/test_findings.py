"""Each finding has a model that must raise it, and a near miss that must not."""

import pytest
from support.models import kinds_found, run_model

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Lock,
    Semaphore,
    Strict,
    schedule,
    sleep,
    spawn,
    work,
)


def forever(action, *args):
    while True:
        action(*args)


def dine(first, second):
    with first:
        sleep(1)
        with second:
            work(1)


def philosophers(faulty, fork=Lock):
    forks = [fork(name=f"fork{i}") for i in range(5)]
    for i in range(5):
        pair = [i, (i + 1) % 5]
        spawn(dine, *(forks[n] for n in (pair if faulty else sorted(pair))), name=f"P{i}")


def deadlock_beside_a_heartbeat(faulty):
    philosophers(faulty)
    spawn(forever, sleep, 1)


def mutual_join(faulty):
    a = spawn(lambda: b.join())
    b = spawn(lambda: faulty and a.join())


def both_receive(faulty):
    there, back = Channel(), Channel()
    spawn(lambda: (there.send(1), back.receive(), back.receive()))
    spawn(lambda: (back.send(there.receive()), there.receive() if faulty else back.send(2)))


def lonely(faulty):
    spawn(Channel().receive, daemon=not faulty)
    Agent().subscribe(int, work)


def orphaned_lock(faulty):
    lock = Lock()
    spawn(lambda: (lock.acquire(), sleep(1 if faulty else 1000)))
    spawn(lock.acquire)
    spawn(forever, sleep, 1)


def worker(priority=0, limit=None):
    agent = Agent(priority=priority)
    agent.subscribe(float, work)
    if limit:
        agent.limit(float, limit)
    return agent.mailbox


def steady_stream(faulty):
    worker(3).send(1.0 if faulty else 0.9, period=1)
    worker(0).send(0.1)


def inversion(faulty):
    bus = Lock(inherit=not faulty)

    def use(duration):
        with bus:
            work(duration)

    spawn(use, 2)
    spawn(use, 1, priority=2, at=1)
    spawn(work, 5, priority=1, at=1.5)


def overload(faulty):
    mailbox = worker()
    mailbox.send(1.5 if faulty else 0.5, period=1)
    for _ in range(100 * (not faulty)):  # a burst, which is still draining at the end
        mailbox.send(1.0)


def filling_buffer(faulty):
    ch = Channel(capacity=1000)
    spawn(forever, lambda: (ch.send(1), sleep(1)), dispatcher=Dispatcher())
    spawn(forever, lambda: (ch.receive(), work(2 if faulty else 1)))


def small_limit(faulty):
    mailbox = worker(limit=2 if faulty else 3)
    for _ in range(3):
        mailbox.send(1.0)


def tight_deadline(faulty):
    spawn(work, 2)
    spawn(work, 1, deadline=2.9 if faulty else 3)


def polling(faulty):
    done = []
    spawn(done.append, True, at=1)

    def poll():
        while not done:
            schedule() if faulty else sleep(0.001)

    spawn(poll)


def crowded_lock(faulty):
    lock = Lock()
    for _ in range(2):
        spawn(forever, dine, lock, Lock(), priority=3)
    spawn(dine, lock, Lock(), priority=0 if faulty else 3)


def hog(faulty):
    other = Dispatcher()  # which does not preempt
    spawn(forever, lambda: (work(0.5), faulty or schedule()), dispatcher=other)
    spawn(work, 1, priority=7, at=1, dispatcher=other)


def inversion_across_dispatchers(faulty):
    bus = Lock(inherit=not faulty)
    spawn(lambda: (bus.acquire(), work(3), bus.release()))
    spawn(work, 9, priority=2, at=1)
    spawn(bus.acquire, priority=5, at=2, dispatcher=Dispatcher())


def failing_handler(faulty):
    agent = Agent(on_error="ignore")
    agent.subscribe(int, lambda number: 1 / number)
    agent.mailbox.send(0 if faulty else 1)


def killed_with_a_value(faulty):
    ch = Channel(preference="sender" if faulty else "receiver")
    victim = spawn(ch.receive)
    spawn(lambda: (ch.send(1), victim.kill()))


def barber(faulty):
    chairs = Channel(capacity=3)
    spawn(lambda: [work(4) for _ in chairs], daemon=faulty, dispatcher=Dispatcher())
    spawn(lambda: ([chairs.send(n) for n in range(3)], chairs.close()))


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("deadlock", philosophers),
        ("deadlock", lambda faulty: philosophers(faulty, Semaphore)),
        ("deadlock", deadlock_beside_a_heartbeat),
        ("deadlock", mutual_join),
        ("deadlock", both_receive),
        ("left waiting", lonely),
        ("left waiting", orphaned_lock),
        ("starvation", steady_stream),
        ("priority inversion", inversion),
        ("growing queue", overload),
        ("growing queue", filling_buffer),
        ("lost messages", small_limit),
        ("missed deadline", tight_deadline),
        ("spinning", polling),
        ("starvation", crowded_lock),
        ("starvation", hog),
        ("priority inversion", inversion_across_dispatchers),
        ("lost messages", failing_handler),
        ("lost messages", barber),
        ("lost messages", killed_with_a_value),
    ],
)
def test_finding_and_its_near_miss(kind, model):
    faulty, healthy = (
        run_model(lambda fault=fault: model(fault), Strict(preemptive=True), until=100, steps=900)
        for fault in (True, False)
    )
    assert (kinds_found(faulty), kinds_found(healthy)) == ([kind], [])
    (finding,) = faulty.findings
    assert finding.names[0] in finding.text
    assert 0 <= finding.step <= faulty.steps
    assert repr(finding) in repr(faulty)


def test_deadlock_carries_its_cycle_time_and_place():
    (finding,) = run_model(lambda: philosophers(True)).findings
    assert finding.cycle == tuple((f"P{i}", f"fork{(i + 1) % 5}") for i in range(5))
    line = dine.__code__.co_firstlineno + 3
    assert (finding.time, finding.place) == (1, f"test_findings.py, line {line}")


def test_starvation_says_since_when_and_by_whom():
    (finding,) = run_model(lambda: steady_stream(True), until=40).findings
    assert "ready since 0, overtaken 41 times by p3" in finding.text
