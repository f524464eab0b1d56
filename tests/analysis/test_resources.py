"""`run.resources`, against sums by hand, the laws of queues, and closed forms."""

import queue
import random
import threading
from collections import defaultdict
from contextlib import suppress
from functools import partial
from math import factorial

import numpy as np
import pytest
from support.models import run_model
from support.programs import POLICIES, Program

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Event,
    Fifo,
    Lock,
    Semaphore,
    Store,
    arrivals,
    now,
    sleep,
    spawn,
    stream,
    work,
)  # fmt: skip
from ipysched.analysis.facts.delays import helped_paths, lends
from ipysched.analysis.facts.jobs import PARTS, first_arrival, jobs

run_of = partial(run_model, seed=1)


def poisson(rate, job, **options):
    def source():
        while True:
            sleep(stream("arrivals").expovariate(rate))
            spawn(job, **options)

    spawn(source, dispatcher=Dispatcher())


def test_a_bank_with_reneging_needs_no_list():
    def customer(counter, patience):
        try:
            counter.acquire(timeout=patience)
        except TimeoutError:
            return
        sleep(4)
        counter.release()

    def bank():
        counter = Semaphore(1, "counter")
        Event("opened"), Lock("unused")
        for at, patience in (100, 9), (101, 2), (102, 9), (103, 9), (104, 20):
            spawn(customer, counter, patience, at=at)

    table = run_of(bank, until=110).resources
    assert table.index.tolist() == ["main", "counter", "unused"]
    assert table.loc["counter"].to_dict() == {
        "kind": "semaphore", "capacity": 1, "utilisation": 1, "served": 3, "abandoned": 1,
        "queued": 1, "throughput": 0.3, "mean_queue": (2 + 2 + 5 + 6) / 10,
        "mean_wait": pytest.approx(7 / 3), "p99": pytest.approx(np.percentile([0, 2, 5], 99)),
    }  # fmt: skip
    assert table.loc["unused", ["throughput", "mean_wait", "p99"]].isna().all()


def test_a_dispatcher_serves_a_job_once_however_it_is_sliced():
    def model():
        for at, length in enumerate([8, 4, 9, 5]):
            spawn(work, length, at=at)

    row = run_of(model, policy=Fifo(quantum=4)).resources.loc["main"]
    assert row[["served", "mean_wait", "utilisation"]].tolist() == [4, 11.75, 1]


def test_a_signal_and_a_channel_with_no_buffer_have_no_utilisation():
    def model():
        ready, values = Semaphore(0, "main"), Channel("values")
        spawn(lambda: (ready.acquire(), values.receive()))
        spawn(lambda: (sleep(2), ready.release(), values.send()))

    table = run_of(model).resources
    assert table.index.tolist() == ["main", "main (semaphore)", "values"]
    assert table.utilisation.isna().tolist() == [False, True, True]
    assert table.mean_wait.tolist() == [0, 2, 0]


def network(seed, log):
    """Jobs at random stations, which log for themselves how long they waited and were served."""
    dice = random.Random(seed)
    pool = Dispatcher("pool", dice.choice(POLICIES), dice.randint(1, 3))
    gates = [Semaphore(dice.randint(1, 3), "gate"), Lock("door")]
    line = Channel("line", capacity=dice.choice([0, 2, 50]))
    agent = Agent(dispatcher=Dispatcher("desk"))

    def handle(message):
        log["desk"].append((now() - message[0], message[1]))
        work(message[1])

    def compute(at, lengths):
        for length in lengths:
            work(length)
            log["pool"].append((now() - at - length, length))
            at = now() + 1
            if length is not lengths[-1]:
                sleep(1)

    def visit(gate, length):
        asked = now()
        with gate:
            log[gate.name].append((now() - asked, length))
            sleep(length)
        line.send(now())
        agent.mailbox.send((now(), length / 2))

    def drain():
        for _ in range(30):
            log["line"].append((-line.receive() + now(), 0))
            sleep(dice.random())

    agent.subscribe(tuple, handle)
    spawn(drain)
    for _ in range(30):
        at, lengths = dice.uniform(0, 20), [dice.random() for _ in range(dice.randint(1, 3))]
        spawn(compute, at, lengths, at=at, dispatcher=pool, priority=dice.randint(0, 2))
        spawn(visit, dice.choice(gates), dice.uniform(0, 2), at=dice.uniform(0, 20))


@pytest.mark.parametrize("seed", range(25))
def test_littles_law_holds_for_every_resource_with_the_waits_that_the_model_logged(seed):
    log = defaultdict(list)
    run = run_of(lambda: network(seed, log))
    assert len(log) == 5
    for name, visits in log.items():
        row, (waits, lengths) = run.resources.loc[name], np.transpose(visits)
        rate = len(visits) / run.now
        expected = [len(visits), rate, waits.mean(), np.percentile(waits, 99), rate * waits.mean()]
        names = ["served", "throughput", "mean_wait", "p99", "mean_queue"]
        assert row[names].tolist() == pytest.approx(expected, abs=1e-6), name
        if name != "line":
            assert row.utilisation * row.capacity == pytest.approx(rate * lengths.mean())


@pytest.mark.parametrize("seed", range(120))
def test_the_parts_of_a_job_add_up_and_no_wait_is_lost_in_any_program(seed):
    policy = POLICIES[seed % len(POLICIES)]
    run = run_of(lambda: Program(seed, policy), until=[None, 6][seed % 2], policy=policy)
    parts = sum(getattr(jobs(run.history), part) for part in PARTS)
    assert parts == pytest.approx((run.jobs.end.fillna(run.now) - run.jobs.arrival).to_numpy())

    table = run.resources
    assert not (table.utilisation > 1).any()
    settled = table[(table.abandoned + table.queued == 0) & (table.throughput > 0)]
    assert np.allclose(settled.mean_queue, settled.throughput * settled.mean_wait)
    queued = table.mean_queue[table.kind != "channel"].sum()
    own = jobs(run.history).ready + jobs(run.history).queued
    assert queued * (run.now - first_arrival(run.history)) == pytest.approx(own.sum())
    if not lends(run.history).any():  # a wait for a pool's item counts too
        alone = ~np.isin(jobs(run.history).actor, helped_paths(run.history).actor)
        assert run.jobs.wait[alone].to_numpy() == pytest.approx(own[alone])


@pytest.mark.parametrize("station", ["dispatcher", "semaphore"])
def test_a_pool_waits_as_erlang_c_says(station):
    def model():
        def hold():
            with pool:
                sleep(stream("lengths").expovariate(1))

        if station == "semaphore":
            pool = Semaphore(3, "pool")
            poisson(1.8, hold)
        else:
            pool = Dispatcher("pool", workers=3)
            poisson(1.8, lambda: work(stream("lengths").expovariate(1)), dispatcher=pool)

    full = 1.8**3 / factorial(3) / (1 - 0.6)
    chance = full / (full + sum(1.8**n / factorial(n) for n in range(3)))
    wait, p99 = chance / 1.2, np.log(chance / 0.01) / 1.2
    run = run_of(model, until=25_000)
    row = run.resources.loc["pool"]
    assert [row.mean_wait, row.mean_queue] == pytest.approx([wait, 1.8 * wait], 0.1)
    assert row.p99 == pytest.approx(p99, 0.15)
    assert [row.utilisation, run.jobs.latency.mean()] == pytest.approx([0.6, 1 + wait], 0.03)


def test_fixed_work_waits_as_pollaczek_and_khinchine_say():
    run = run_of(lambda: poisson(0.6, lambda: work(1)), until=50_000)
    wait = 0.6 / (2 * (1 - 0.6))
    assert [run.resources.mean_wait["main"], run.jobs.wait.mean()] == pytest.approx(
        [wait] * 2, 0.05
    )


def test_a_closed_network_agrees_with_mean_value_analysis():
    users, think, demands = 6, 4, {"cpu": 0.5, "disk": 0.8}

    def model():
        def user():
            while True:
                sleep(stream("all").expovariate(1 / think))
                for station in stations:
                    with station:
                        sleep(stream("all").expovariate(1 / demands[station.name]))

        stations = [*map(Lock, demands)]
        for _ in range(users):
            spawn(user)

    present, service = np.zeros(2), np.array([*demands.values()])
    for population in range(1, users + 1):
        stay = service * (1 + present)
        rate = population / (think + stay.sum())
        present = rate * stay
    table = run_of(model, until=20_000).resources.loc[[*demands]]
    assert table.throughput.tolist() == pytest.approx([rate] * 2, 0.02)
    assert table.utilisation.to_numpy() == pytest.approx(rate * service, 0.03)
    assert table.mean_wait.to_numpy() == pytest.approx(stay - service, 0.07)


def test_the_summary_leads_with_requests_then_their_waits_and_then_the_busiest():
    def job(bus):
        with bus:
            sleep(1)
        work(2)

    def model():
        bus = Lock("bus")
        for priority in 0, 1:
            arrivals(job, bus, priority=priority, gaps=[0] + [6] * 12, name="job")

    line = job.__code__.co_firstlineno
    assert repr(run_of(model)).splitlines()[2:16] == [
        "requests: job  latency  latency_p99  throughput  mean_wait  completed",
        "all                4.5            6       0.333        1.5         26",
        "p1                   3            3       0.167          0         13",
        "p0                   6            6       0.167          3         13",
        "(latency: the mean time from arrival to end. latency_p99: 99% took no longer.)",
        "",
        "waits  count  total  mean  p99   tail  place",
        f"main      13     26     2    2  0.333  test_resources.py, line {line + 1}",
        f"bus       13     13     1    1  0.167  test_resources.py, line {line + 1}",
        "(tail: how much of the slowest 1% of requests' time went on this wait, from 0 to 1.)",
        "",
        "busiest  capacity  utilisation  served  throughput  mean_queue  mean_wait  p99",
        "main            1        0.667      26       0.333       0.333          1    2",
        "bus             1        0.667      26       0.333       0.167        0.5    1",
    ]


def test_the_summary_leads_with_channels_where_tasklets_loop_over_them():
    def model():
        orders = Channel("orders", capacity=9)
        spawn(lambda: [*map(orders.send, [1] * 9), orders.close()])
        spawn(lambda: [*map(work, orders)])

    text = repr(run_of(model))
    assert [line.split()[0] for line in text.splitlines()[2:4]] == ["channels:", "orders"]
    assert "latency" not in text


def test_jobs_that_come_and_go_lead_however_often_each_asks_a_server():
    def model():
        def request():
            reply = Channel()
            for _ in range(3):
                queries.send(reply)
                reply.receive()

        queries = Channel("queries")
        spawn(lambda: [(work(0.1), reply.send()) for reply in queries], daemon=True)
        poisson(1, request)

    assert "requests: request  latency" in repr(run_of(model, until=50))


@pytest.mark.parametrize(
    ("make", "attempt"),
    [
        (Semaphore, lambda door: door.acquire(timeout=0)),
        (Lock, lambda door: door.acquire(timeout=0)),
        (partial(Channel, capacity=1), lambda door: door.send(1, timeout=0)),
        (threading.Semaphore, lambda door: door.acquire(blocking=False)),
        (partial(queue.Queue, 1), lambda door: door.put_nowait(1)),
    ],
)
def test_a_try_that_is_turned_away_is_abandoned(make, attempt):
    def caller(door):
        with suppress(TimeoutError, queue.Full):
            attempt(door)
        sleep(1)

    def model():
        door, empty = make(), Channel()
        for _ in range(4):
            spawn(caller, door)
        spawn(pytest.raises, TimeoutError, empty.receive, 0)

    assert run_of(model).resources.abandoned.sum() == 3


@pytest.mark.parametrize("until", [100, 101])
def test_a_wait_that_the_end_cuts_off_counts_so_far(until):
    def model():
        spawn(work, 1000, tickets=100)
        spawn(work, 1000, tickets=300)

    assert run_of(model, until=until, policy="stride").resources.mean_wait["main"] == until / 2


def test_a_stores_row_counts_the_gets():
    def patient(beds):
        bed = beds.get()
        sleep(10)
        beds.put(bed)

    def model():
        beds = Store(["bed"], name="beds")
        for _ in range(3):
            spawn(patient, beds)

    assert run_of(model).resources.loc["beds", ["served", "mean_wait"]].tolist() == [3, 10]


def test_a_capacity_that_changes_is_its_mean_over_time():
    def visit(doors):
        with doors:
            sleep(2)

    def model():
        doors, desks = Semaphore(0, "doors"), Dispatcher("desks", workers=3)
        spawn(visit, doors)
        spawn(work, 4, dispatcher=desks)
        spawn(setattr, doors, "capacity", 2, at=2, name="porter")
        spawn(setattr, desks, "workers", 1, at=1)

    run = run_of(model)
    table = run.resources.loc[["doors", "desks"], ["capacity", "utilisation"]]
    assert table.to_numpy().ravel() == pytest.approx([1, 0.5, 1.5, 4 / 6])
    assert "when porter raised the capacity of doors" in run.why("visit")
    assert "doors had 0 permits from 0 and 2 permits from 2." in run.why("visit")


def test_why_gives_the_workers_that_there_were_during_a_wait():
    def model():
        desks = Dispatcher("desks", workers=2)
        spawn(setattr, desks, "workers", 1, at=1)
        spawn(setattr, desks, "workers", 3, at=5)
        for name, at in ("early", 0), ("first", 2), ("second", 3):
            spawn(work, 4 if at else 1, dispatcher=desks, name=name, at=at)

    run = run_of(model)
    assert "desks had 1 worker from 1 and 3 workers from 5." in run.why("second")
    assert "desks had" not in run.why("early")


def test_the_summary_of_a_few_jobs_has_no_percentile_and_no_column_of_zeros():
    assert repr(run_of(lambda: [spawn(work, 2, name=name) for name in "AB"])).splitlines() == [
        "Finished at time 4 after 2 steps.",
        "Jobs: 2 completed (A and B).",
        "On average, each took 3 from arrival to end, and spent 1 of that in queues.",
        "Order: A B",
        "   slices  busy  waiting  response  turnaround",
        "A       1     2        0         0           2",
        "B       1     2        2         2           4",
    ]
