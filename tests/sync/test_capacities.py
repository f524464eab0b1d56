"""Stores, capacities that change, and the preemptive semaphore. The oracles have the schedules."""

import pytest

import ipysched as ip


def run_of(model, *args, **options):
    with ip.Scheduler(*args, **options) as scheduler:
        model()
        return scheduler.run()


def stay(gate, time):
    with gate:
        ip.sleep(time)


def test_one_that_waits_for_its_kind_of_item_does_not_hold_up_the_others():
    with ip.Scheduler() as scheduler:
        beds = ip.Store(name="beds")
        choosy, easy = ip.spawn(beds.get, "cardiac".__eq__, name="choosy"), ip.spawn(beds.get)
        for time, bed in enumerate(["plain", "plain", "cardiac"], 1):
            ip.spawn(beds.put, bed, at=time, name="porter")
        run = scheduler.run()
    assert (choosy.result, easy.result, beds.items) == ("cardiac", "plain", ["plain"])
    assert "choosy waited to get from beds from 0 to 3" in run.why("choosy")


def test_an_item_goes_to_the_next_waiter_if_its_taker_is_killed_before_get_returns(kind):
    async def patient(name):
        got[name] = await kind(beds.get())

    got = {}
    with ip.Scheduler() as scheduler:
        beds = ip.Store(name="beds")
        first = kind.spawn(patient, "first")
        kind.spawn(patient, "second")
        ip.spawn(lambda: (beds.put("bed"), first.kill()), at=1)
        assert scheduler.run().status == "finished"
    assert got == {"second": "bed"}


def test_a_task_group_that_fails_loses_no_item_of_a_store():
    def operate():
        bed = beds.get()
        try:
            ip.sleep(1)
            raise OSError
        finally:
            beds.put(bed)

    def ward():
        with pytest.raises(ExceptionGroup), ip.TaskGroup() as group:
            group.spawn(operate)
            group.spawn(operate)

    beds = ip.Store(["bed"])
    run_of(lambda: ip.spawn(ward))
    assert beds.items == ["bed"]


def test_a_store_holds_any_item_even_none(kind):
    async def take():
        got.extend([await kind(store.get()), await kind(store.get())])

    got = []
    with ip.Scheduler() as scheduler:
        store = ip.Store([None])
        kind.spawn(take)
        ip.spawn(store.put, 0)
        assert scheduler.run().status == "finished"
    assert got == [None, 0]


def test_the_error_of_a_where_is_raised_in_the_tasklet_that_gave_it():
    def choosy():
        with pytest.raises(AttributeError, match="ward"):
            beds.get(lambda bed: bed.ward)

    with ip.Scheduler() as scheduler:
        beds = ip.Store()
        ip.spawn(choosy)
        ip.spawn(beds.put, "bed")
        assert scheduler.run().status == "finished"
    assert beds.items == ["bed"]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ip.Store("beds"), TypeError, r"Store\(name="),
        (lambda: ip.Store(3), TypeError, r"Store\(capacity="),
        (lambda: ip.Store([1, 2], 1), ValueError, "2 items do not fit"),
        (lambda: ip.Store().get(5), TypeError, r"get\(timeout="),
        (lambda: ip.Semaphore().release(0), ValueError, "1 or more"),
        (lambda: ip.Lock().release(2), TypeError, "once at a time"),
        (lambda: setattr(ip.Lock(), "capacity", 2), AttributeError, "use a Semaphore"),
        (lambda: setattr(ip.Semaphore(), "capacity", -1), ValueError, "0 or more"),
        (lambda: setattr(ip.Dispatcher(), "workers", 0), ValueError, "1 or more"),
    ],
)
def test_a_wrong_argument_is_refused_with_the_remedy(call, error, words):
    with ip.Scheduler(), pytest.raises(error, match=words):
        call()


def test_release_lets_several_in():
    def model():
        gate = ip.Semaphore(0)
        for _ in range(3):
            ip.spawn(gate.acquire)
        ip.spawn(gate.release, 3)

    assert run_of(model).status == "finished"


def test_when_a_shift_ends_nobody_starts_until_fewer_are_busy_than_are_left():
    def model():
        doctors = ip.Dispatcher("doctors", workers=3)
        for time in 2, 3, 4, 1:
            ip.spawn(ip.work, time, dispatcher=doctors)
        ip.spawn(setattr, doctors, "workers", 1, at=1)

    slices = run_of(model).slices
    assert slices.start[slices.dispatcher == "doctors"].tolist() == [0, 0, 0, 4]


def test_each_run_begins_with_the_size_that_was_last_set_outside_a_run():
    def model():
        seen.append((gate.capacity, pool.workers, store.items))
        ip.spawn(setattr, gate, "capacity", 9)
        ip.spawn(setattr, pool, "workers", 9)
        ip.spawn(store.get)

    seen = []
    with ip.Scheduler():
        gate, pool, store = ip.Semaphore(1), ip.Dispatcher(), ip.Store(["a", "b"])
        gate.capacity = pool.workers = 2
    run_of(model), run_of(model)
    assert seen == [(2, 2, ["a", "b"])] * 2


def test_the_last_of_the_lowest_holders_is_interrupted_and_hears_why():
    def patient(name):
        try:
            stay(doctors, 10)
        except ip.Interrupt as interrupt:
            heard.append((name, interrupt.cause, interrupt.remaining))

    heard = []
    with ip.Scheduler() as scheduler:
        doctors = ip.Semaphore(3, "doctors", preemptive=True)
        for time, (name, priority) in enumerate([("a", 0), ("b", 0), ("c", 1), ("d", 2)]):
            ip.spawn(patient, name, name=name, priority=priority, at=time)
        run = scheduler.run()
    assert (heard, doctors.available) == ([("b", doctors, 8)], 3)
    assert "when d interrupted it" in run.why("b")
    assert run.state_at(run.steps - 3).locks["doctors"].holders == ["a", "c", "d"]


def test_a_holder_that_was_just_done_is_not_interrupted_later():
    def patient():
        stay(doctor, 1)
        ip.sleep(1)

    with ip.Scheduler() as scheduler:
        doctor = ip.Semaphore(preemptive=True)
        ip.spawn(patient)
        ip.spawn(stay, doctor, 1, priority=1, at=1)
        assert scheduler.run().now == 2


def test_explore_tries_each_order_at_a_store_and_round_a_change_of_capacity():
    def two_porters():
        beds = ip.Store()
        ip.spawn(beds.put, "a"), ip.spawn(beds.put, "b")
        return lambda: beds.items == ["a", "b"]

    def closing_time():
        door = ip.Semaphore()
        ip.spawn(stay, door, 1), ip.spawn(setattr, door, "capacity", 0)

    assert ip.explore(two_porters).failure.status == "failed"
    assert ip.explore(closing_time).failure.status == "blocked"


def test_a_tasklet_that_only_changes_shifts_is_no_job():
    def model():
        def roster():
            ip.sleep(1)
            doctors.capacity = 1
            ip.sleep(100)

        doctors = ip.Semaphore(2)
        ip.spawn(roster)
        ip.spawn(setattr, ip.Dispatcher(), "workers", 2, at=3)
        for _ in range(4):
            ip.spawn(stay, doctors, 2)

    assert run_of(model).jobs.latency.tolist() == [2, 2, 4, 6]


def test_an_arrival_that_only_puts_in_a_store_is_a_source_even_if_it_waits_for_room():
    def model():
        def machine():
            for _ in range(4):
                orders.get()
                ip.sleep(5)

        orders = ip.Store(capacity=1)
        ip.spawn(machine)
        ip.arrivals(orders.put, "order", gaps=[1] * 4)

    assert run_of(model).jobs.name.tolist() == ["machine"]


def test_one_that_takes_from_a_store_is_a_job_even_if_it_did_not_wait():
    def model():
        def patient():
            notes.send("in")
            bed = beds.get()
            ip.sleep(5)
            beds.put(bed)
            notes.send("out")

        beds, notes = ip.Store(["bed"]), ip.Channel(capacity=9)
        ip.spawn(patient), ip.spawn(patient)

    assert run_of(model).jobs.latency.tolist() == [5, 10]
