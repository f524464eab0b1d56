from math import ceil
from random import Random

import pytest
from support.models import kinds_found, run_model

from ipysched import EarliestDeadline, Lock, RateMonotonic, periodic, sleep, spawn, work


def task_set(seed):
    random = Random(seed)
    periods = sorted(random.sample(range(10, 120), random.randint(2, 12)))
    return [(period, random.randint(1, max(1, 2 * period // len(periods)))) for period in periods]


def analysed(tasks):
    """Joseph and Pandya's response time of the last task, or None if it is past its period."""
    *higher, (period, cost) = tasks
    response = cost
    while response <= period:
        demand = cost + sum(ceil(response / each) * time for each, time in higher)
        if demand == response:
            return response
        response = demand
    return None


def release(tasks):
    for period, cost in reversed(tasks):
        periodic(work, cost, period=period, name=f"T{period}")


def test_the_worst_responses_are_those_of_response_time_analysis():
    verdicts = set()
    for tasks in map(task_set, range(40)):
        run = run_model(lambda tasks=tasks: release(tasks), RateMonotonic(), until=360)
        worst = run.jobs.groupby(run.jobs.name.str.split("#").str[0]).latency.max()
        responses = [analysed(tasks[: n + 1]) for n in range(len(tasks))]
        for (period, _), response in zip(tasks, responses, strict=True):
            assert (
                worst[f"T{period}"] == response if response else not worst[f"T{period}"] <= period
            )
        assert ("missed deadline" in kinds_found(run)) == (None in responses)
        verdicts.add(None in responses)
    assert verdicts == {True, False}


def test_earliest_deadline_fills_the_processor_where_rate_monotonic_misses():
    def model():
        release([(4, 2), (6, 3)])

    assert kinds_found(run_model(model, EarliestDeadline(), until=48)) == []
    run = run_model(model, "rate_monotonic", until=6.5)
    assert kinds_found(run) == ["missed deadline"]
    assert "its period, 4, is the shortest" in run.why("T6", at=4.5)


async def awaits_work(time):
    await work(time)


def test_releases_do_not_drift_or_wait_and_each_has_its_deadline():
    run = run_model(lambda: periodic(awaits_work, 0.5, period=1 / 3, at=2, deadline=1, count=4))
    assert run.jobs.arrival.tolist() == [2, 2.333333333, 2.666666667, 3]
    assert run.findings == []
    late = run_model(lambda: periodic(work, 0.5, period=1 / 3, deadline=1, count=5))
    assert [finding.names for finding in late.findings] == [("work#5",)]


def test_cancel_ends_the_releases():
    def model():
        task = periodic(work, 1, period=2)
        spawn(lambda: (sleep(5), task.cancel()), daemon=True, priority=1)

    run = run_model(model)
    assert (run.status, len(run.jobs)) == ("finished", 3)


@pytest.mark.parametrize(("inherit", "latency"), [(False, 8), (True, 3)])
def test_a_holder_inherits_the_period_of_its_waiter(inherit, latency):
    def model():
        lock = Lock(inherit=inherit)

        def use(time):
            with lock:
                work(time)

        periodic(use, 3, period=100, name="slow")
        periodic(use, 1, period=20, at=1, name="fast")
        periodic(work, 5, period=50, at=2, name="middle")

    assert run_model(model, RateMonotonic(), until=19).stats.turnaround["fast"] == latency


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"period": 0}, "a period cannot be 0"),
        ({"period": 1, "deadline": -1}, "a deadline cannot be -1"),
        ({"period": 1, "at": 3, "tickets": 0}, "tickets cannot be 0"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        run_model(lambda: periodic(work, 1, **options))
