"""Each finding has a model that must raise it, and a near miss that must not."""

import queue
import random
import threading
import time
from contextlib import suppress
from functools import partial

import pytest
from support.models import kinds_found, run_model

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Event,
    Fifo,
    Limits,
    Lock,
    Scheduler,
    Semaphore,
    ShortestFirst,
    Strict,
    arrivals,
    compare,
    current_tasklet,
    periodic,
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


def idle_server(faulty):
    jobs = Channel()
    spawn(lambda: [work(job) for job in jobs])
    spawn(lambda: (jobs.send(1), faulty or jobs.close()))


def unread_channel(faulty):
    results = Channel()
    spawn(forever, lambda: (faulty or results.receive(), sleep(60)))
    for _ in range(500):
        spawn(results.send, 1)


def forgotten_replies(faulty):
    """Each waits on a channel of its own, so no one queue grows."""

    def ask():
        reply = Channel()
        spawn(reply.receive)
        sleep(1)
        faulty or reply.send(1)

    spawn(forever, ask)


def readers_and_a_writer(faulty):
    """The first reader takes the room for all. The cure is a turnstile that the writer can shut."""
    room, mutex, turnstile, inside = Semaphore(1, "room"), Lock("mutex"), Lock(), []

    def read():
        with turnstile, mutex:
            inside or room.acquire()
            inside.append(1)
        sleep(3)
        with mutex:
            inside.pop()
            inside or room.release()

    def write():
        with Lock() if faulty else turnstile, room:
            sleep(1)

    for at in range(0, 90, 2):
        spawn(read, at=at)
    spawn(write, at=1)


def source_beside_its_server(faulty):
    own = None if faulty else Dispatcher()
    spawn(forever, lambda: (spawn(work, 1.5), sleep(1), spawn(work, 0), sleep(2)), dispatcher=own)


def arrivals_that_spawn_the_job(faulty):
    job = partial(spawn, work, 1.5) if faulty else partial(work, 1.5)
    arrivals(job, gaps=[3, 1] * 24)


def last_job_of_a_daemon(faulty):
    jobs = Channel()
    spawn(lambda: [sleep(job) for job in jobs], daemon=True)
    spawn(lambda: (jobs.send(5), sleep(1 if faulty else 6)))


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
        ("deadlock", lonely),
        ("left waiting", idle_server),
        ("leak", unread_channel),
        ("leak", forgotten_replies),
        ("starvation", readers_and_a_writer),
        ("late source", source_beside_its_server),
        ("late source", arrivals_that_spawn_the_job),
        ("lost messages", last_job_of_a_daemon),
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
    assert "ready since 0, overtaken 40 times by p3" in finding.text


def test_a_blocked_end_names_everyone_and_guesses_no_cycle_through_channels():
    def model():
        ask, answer, go = Channel("ask"), Channel("answer"), Event("go")
        spawn(lambda: (answer.receive(), ask.send(1)), name="client")
        spawn(lambda: (ask.receive(), answer.send(2), go.set()), name="server")
        spawn(go.wait, name="audience")

    (finding,) = run_model(model).findings
    assert (finding.kind, finding.cycle) == ("deadlock", ())
    assert finding.names == ("client", "server", "audience")


def test_a_semaphore_in_a_cycle_proves_nothing_while_another_can_release_it():
    def model():
        a, b = Semaphore(), Semaphore()
        spawn(dine, a, b)
        spawn(dine, b, a)
        spawn(a.release, at=5)

    assert (kinds_found(run_model(model, until=3)), run_model(model).status) == ([], "finished")


def test_a_deadlock_is_dated_by_its_cycle_and_names_who_is_caught_behind_it():
    def model():
        a, b = Lock(), Lock()
        spawn(dine, a, b, name="left")
        spawn(dine, b, a, name="right")
        spawn(a.acquire, name="late", at=4)
        spawn(forever, sleep, 1)

    (finding,) = run_model(model, until=9).findings
    assert (finding.names, finding.time, len(finding.cycle)) == (("left", "right", "late"), 1, 2)


def requests(load, count, seed=0, start=0.0):
    dice = random.Random(seed)
    for _ in range(count):
        start += dice.expovariate(load)
        spawn(work, dice.expovariate(1), at=start)
    return start


@pytest.mark.parametrize("policy", [Fifo(), Fifo(quantum=0.5)], ids=repr)
def test_overload_that_ends_with_its_input_is_found(policy):
    run = run_model(lambda: requests(1.37, 1000), policy)
    assert (run.status, kinds_found(run)) == ("finished", ["growing queue"])


@pytest.mark.parametrize("calm", [0, 1000])
def test_overload_is_found_whenever_it_starts(calm):
    run = run_model(lambda: requests(3, 600, start=1000 + requests(0.5, calm)))
    assert kinds_found(run) == ["growing queue"]


@pytest.mark.parametrize("until", [None, 300])
@pytest.mark.parametrize("load", [0.8, 0.95])
def test_a_stable_queue_at_high_load_is_healthy(load, until):
    for seed in range(10):
        assert kinds_found(run_model(lambda s=seed: requests(load, 500, s), until=until)) == []


def batch():
    for number in range(200):
        spawn(work, 5, at=number / 10)


def gathering():
    results = Channel()
    for number in range(50):
        spawn(results.send, number, at=number)
    spawn(lambda: [results.receive() for _ in range(50)], at=100)


def bounded_buffer():
    buffer = Channel(capacity=5)
    spawn(lambda: ([(sleep(1), buffer.send(n)) for n in range(60)], buffer.close()))
    spawn(lambda: [sleep(2) for _ in buffer])


def starting_line():
    go = Event()
    for number in range(40):
        spawn(go.wait, at=number)
    spawn(go.set, at=50)


def configured_heartbeat():
    period = Channel()
    spawn(lambda: forever(sleep, period.receive()), daemon=True)
    spawn(lambda: (period.send(1), sleep(5)))


def fork_and_join():
    children = [spawn(work, 1 + number % 5, priority=number % 3) for number in range(100)]
    spawn(lambda: [child.join() for child in children])


@pytest.mark.parametrize(
    "model", [batch, gathering, bounded_buffer, starting_line, configured_heartbeat, fork_and_join]
)
def test_a_first_program_is_healthy(model):
    run = run_model(model)
    assert (run.status, run.findings) == ("finished", [])


def test_starvation_is_measured_from_the_first_arrival():
    def model():
        spawn(work, 1, at=1000)
        for number in range(40):
            spawn(work, 1, priority=1, at=1000 + number)

    assert kinds_found(run_model(model)) == ["starvation"]


@pytest.mark.parametrize("until", [None, 2])
@pytest.mark.parametrize(("duration", "kinds"), [(2 / 3, []), (0.666667, ["missed deadline"])])
def test_rounding_misses_no_deadline(duration, kinds, until):
    run = run_model(lambda: [spawn(work, duration, deadline=2) for _ in range(3)], until=until)
    assert kinds_found(run) == kinds


def test_a_missed_deadline_says_how_it_was_closed():
    def model():
        spawn(lambda: (sleep(2), setattr(current_tasklet(), "deadline", 9)), deadline=1)
        spawn(spawn(sleep, 9, deadline=2).kill, at=3)

    renewed, killed = run_model(model).findings
    assert "got its next deadline at 2" in renewed.text
    assert "was killed at 3" in killed.text


@pytest.mark.parametrize(("estimate", "kinds"), [(None, ["nothing to rank"]), (1, [])])
def test_shortest_first_with_no_estimates_is_a_finding(estimate, kinds):
    def model():
        for length in 9, 1:
            spawn(lambda length=length: work(length), estimate=estimate)

    assert kinds_found(run_model(model, ShortestFirst())) == kinds


def test_a_failure_is_still_named_after_the_run_goes_on():
    with Scheduler() as scheduler:
        spawn(lambda: 1 / 0, name="divider")
        spawn(work, 1)
        with pytest.raises(ZeroDivisionError):
            scheduler.run()
        run = scheduler.run()
    assert (run.status, kinds_found(run)) == ("finished", ["failure"])
    assert "divider raised ZeroDivisionError" in repr(run)


def test_a_loop_that_only_polls_is_spinning():
    def poll(event):
        with suppress(TimeoutError):
            event.wait(timeout=0)

    run = run_model(lambda: spawn(forever, poll, Event()), limits=Limits(steps=1000))
    assert (kinds_found(run), "polled" in run.findings[0].text) == (["spinning"], True)


@pytest.mark.parametrize(("duration", "kinds"), [(4e-10, ["rounded away"]), (4e-9, [])])
def test_durations_that_mostly_round_away_are_a_finding(duration, kinds):
    run = run_model(lambda: spawn(lambda: [work(each) for each in [1, 1e-10, *[duration] * 50]]))
    assert kinds_found(run) == kinds


def test_running_out_of_patience_proves_no_deadlock_and_names_the_daemons():
    def model():
        answer = Channel()
        spawn(answer.receive, name="client")
        spawn(lambda: ([sleep(1) for _ in range(80)], answer.send()), name="slow", daemon=True)

    run = run_model(model, limits=Limits(patience=50))
    assert (run.status, kinds_found(run)) == ("blocked", ["left waiting"])
    assert all(word in run.reason for word in ("client", "slow", "patience"))
    assert run_model(model).findings == []


@pytest.mark.parametrize("harmless", [0, 150])
def test_an_inversion_is_found_that_begins_in_mid_slice_and_behind_longer_waits(harmless):
    def hold(bus, asleep):
        with bus:
            sleep(asleep)

    with Scheduler(Strict(preemptive=True)) as scheduler:
        bus = Lock("bus")
        for number, asleep in enumerate([8] * harmless + [2]):
            at = 10 * number
            spawn(hold, bus, asleep, name="low", at=at)
            spawn(hold, bus, 0, priority=2, at=at + 0.5)
            spawn(work, 3, priority=1, at=at + 1)  # only the last holder wakes during this
        [finding] = scheduler.run().findings
    assert (finding.kind, finding.claim.time) == ("priority inversion", 10 * harmless + 2)


@pytest.mark.parametrize("sender", ["has ended", "waits too", "never came"])
def test_a_server_that_has_served_everything_is_only_left_waiting(sender):
    def serve(jobs, results):
        while True:
            results.send(jobs.receive())

    def model():
        jobs, between, results = Channel("jobs"), Channel("between"), Channel(capacity=9)
        spawn(serve, jobs, between)
        spawn(serve, between, results)
        if sender != "never came":
            spawn(lambda: (jobs.send(1), sender == "has ended" or Event().wait()))

    (finding,) = run_model(model).findings
    assert finding.kind == ("left waiting" if sender == "has ended" else "deadlock")
    assert ("Make a server a daemon" in finding.text) == (sender == "has ended")
    assert compare(model, seeds=1).table.deadlocked.item() == (sender != "has ended")


def test_a_semaphore_that_signals_is_not_held_by_its_own_waiter():
    def signalled(room):
        room.acquire()
        room.acquire()

    def nested(room):
        with room, room:
            pass

    texts = [run_model(lambda f=f: spawn(f, Semaphore())).reason for f in (signalled, nested)]
    assert ["held by" in text for text in texts] == [False, True]


def test_a_semaphore_that_the_last_reader_will_release_is_not_orphaned():
    why = run_model(lambda: readers_and_a_writer(True), until=20).why("write")
    assert "room" in why and "without releasing" not in why


def test_a_cycle_of_locks_says_where_each_waits_and_where_each_took_its_lock():
    class Account:
        def __init__(self):
            self.lock = threading.Lock()

    def transfer(src, dst):
        with src.lock:
            time.sleep(1)
            with dst.lock:
                pass

    def model():
        shop, bank = Account(), Account()
        threading.Thread(target=transfer, args=(shop, bank), name="alice").start()
        threading.Thread(target=transfer, args=(bank, shop), name="bob").start()

    line = transfer.__code__.co_firstlineno
    assert (
        f"(test_findings.py, line {line + 3}):\n  alice waits for lock bank.lock, "
        f"held by bob (taken at test_findings.py, line {line + 1})"
    ) in run_model(model).reason


def test_values_that_a_deadlock_holds_up_are_not_lost():
    def model():
        jobs, results = queue.Queue(2), queue.Queue(1)
        relay = threading.Thread(
            target=forever, args=[lambda: results.put(jobs.get())], daemon=True
        )
        spawn(lambda: (relay.start(), [*map(jobs.put, range(9))]))

    assert kinds_found(run_model(model)) == ["deadlock"]


def test_a_lost_message_is_placed_at_its_send():
    def sender(agent):
        sleep(1)
        agent.mailbox.send("unwanted")
        sleep(1)

    (finding,) = run_model(lambda: spawn(sender, Agent())).findings
    assert finding.place == f"test_findings.py, line {sender.__code__.co_firstlineno + 2}"


@pytest.mark.parametrize("inherit", [False, True])
@pytest.mark.parametrize("policy", ["rate_monotonic", "earliest_deadline"])
def test_inversion_among_periodic_tasks(policy, inherit):
    def use(bus, duration):
        with bus:
            work(duration)

    def model():
        bus = Lock("bus", inherit=inherit)
        periodic(use, bus, 3, period=50, name="low")
        periodic(use, bus, 1, period=15, at=1, name="high")
        periodic(work, 8, period=20, at=2, name="middle")

    found = [(each.kind, each.names) for each in run_model(model, policy, until=14).findings]
    assert found == [("priority inversion", ("high", "low", "middle"))] * (not inherit)


def test_a_delayed_message_that_is_lost_is_placed_at_its_send():
    def model():
        nobody = Agent(name="nobody")
        spawn(lambda: nobody.mailbox.send(7, delay=1), name="sender")

    (finding,) = run_model(model).findings
    line = model.__code__.co_firstlineno + 2
    assert finding.text.endswith(f"by sender (test_findings.py, line {line}).")


def test_one_wait_that_is_in_no_jobs_latency_is_reported():
    run = run_model(lambda: arrivals(lambda: spawn(work, 1), gaps=[0.25, 0.25]))
    (finding,) = run.findings
    assert finding.kind == "late source" and "for 0.75 in all" in finding.text
