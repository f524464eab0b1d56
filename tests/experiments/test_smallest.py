"""The smallest size that meets a target."""

import pytest

from ipysched import Dispatcher, Lock, Semaphore, compare, smallest, spawn, stream, work


def batch(workers, jobs=12):
    pool = Dispatcher("pool", workers=workers)
    for _ in range(jobs):
        spawn(work, 1, dispatcher=pool)


def test_it_stops_at_the_first_size_that_meets_the_target():
    found = smallest(batch, workers=range(32, 0, -1), jobs=10, where=lambda r: r.end <= 3, seeds=2)
    assert (found.value, found.safe, found.decided) == (4, 4, True)
    assert found.comparison.table.end.tolist() == [10, 5, 4, 3]
    assert found.comparison.run(workers=4).now == 3
    assert repr(found).startswith("workers=4 is the smallest that meets the target.\n4 variants")
    assert found.plot().axes[0].lines[-1].get_xdata() == [4, 4]


def test_a_target_need_not_be_monotonic_and_can_read_a_resource():
    def target(row):
        return row.end < 4 and row["pool.utilisation"] == 1 and row.workers != 4

    assert smallest(batch, workers=range(1, 33), where=target, seeds=2).value == 6


def test_where_no_size_is_enough_there_is_no_value():
    found = smallest(batch, workers=[1, 2], where=lambda row: row.latency < 1, seeds=2)
    assert (found.value, found.decided) == (None, True)
    assert repr(found).startswith("No value of workers meets the target.")


def test_it_says_when_the_interval_cannot_decide():
    def noisy(size):
        spawn(work, 10 - size + stream("noise").uniform(-1, 1))

    found = smallest(noisy, size=range(9), where=lambda row: row.latency < 6.1, seeds=4)
    table = found.comparison.table
    unsure = table.index[(table.latency - 6.1).abs() < table.latency_ci].tolist()
    assert found.undecided == unsure != []
    assert (found.value, found.safe) == (table.index[table.latency < 6.1][0], unsure[-1] + 1)
    assert not found.decided
    assert "cannot decide" in repr(found)


def test_a_size_that_fails_or_deadlocks_does_not_meet_any_target():
    def model(size):
        spawn(lambda: 1 / (size - 1))
        door = Lock() if size == 2 else Semaphore(2)
        spawn(lambda: (door.acquire(), door.acquire()))

    assert smallest(model, size=[1, 2, 3], where=lambda row: True, seeds=2).value == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": [1, 2], "jobs": [1, 2]}, "one keyword a list of numbers"),
        ({"workers": ["few", "many"]}, "one keyword a list of numbers"),
        ({"workers": [1, 2], "where": 0.5}, "where is a function"),
        ({"workers": [1, 2], "where": lambda row: row.p95 < 1}, "no figure 'p95'"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        smallest(batch, seeds=1, **{"where": bool} | options)


def test_workers_are_the_schedulers_if_the_model_has_no_such_parameter():
    def model():
        for _ in range(6):
            spawn(work, 1)

    found = smallest(model, workers=range(1, 9), where=lambda row: row.end <= 2, seeds=1)
    assert (found.value, found.comparison.table.end.tolist()) == (3, [6, 3, 2])


@pytest.mark.parametrize(
    ("name", "fault"), [("main", "gives it 2 instead"), ("pool", "all the work is on 'pool'")]
)
def test_workers_that_the_model_would_not_use_are_refused(name, fault):
    def model():
        spawn(work, 1, dispatcher=Dispatcher(name, workers=2))

    with pytest.raises(ValueError, match=fault):
        smallest(model, workers=[1, 2], where=lambda row: row.end < 1, seeds=1)
    with pytest.raises(ValueError, match=fault):
        compare(model, workers=[1, 2], seeds=1)
