import math

import pytest
from support.cases import load
from support.models import run_model, segments

from ipysched import (
    Channel,
    EarliestDeadline,
    Fifo,
    Policy,
    Quota,
    Scheduler,
    ShortestFirst,
    Strict,
    schedule,
    sleep,
    spawn,
    work,
)


def textbook_run(case):
    quantum, horizon = map(case["parameters"].get, ("quantum", "horizon"))
    policy = {
        "fcfs": Fifo(),
        "rr": Fifo(quantum),
        "sjf": ShortestFirst(),
        "srtf": ShortestFirst(preemptive=True),
        "priority": Strict(case["parameters"].get("preemptive", False)),
        "priority_rr": Strict(quantum=quantum),
        "rm": Strict(preemptive=True),
        "edf": EarliestDeadline(),
    }[case["policy"]]

    def urgency(job):
        return job.get("priority", job.get("period", 0))

    def model():
        ranking = sorted({urgency(job) for job in case["jobs"]})
        for job in case["jobs"]:
            period = job.get("period")
            for at in range(job["arrival"], horizon, period) if period else [job["arrival"]]:
                options = {"priority": 7 - ranking.index(urgency(job)), "estimate": job["burst"]}
                deadline = period and at + period
                spawn(work, job["burst"], name=job["name"], at=at, deadline=deadline, **options)

    return run_model(model, policy, until=horizon)


@pytest.mark.parametrize("case", load("textbook"), ids=lambda case: case["id"])
def test_textbook_case(case):
    run, expected = textbook_run(case), case["expected"]
    assert segments(run, lambda name: name.split("#")[0]) == expected["segments"]
    for name, figures in expected.get("per_job", {}).items():
        assert run.stats.loc[name, [*figures]].to_dict() == figures
    missed = [finding.text for finding in run.findings if finding.kind == "missed deadline"]
    misses = [miss for miss in expected.get("deadline_misses", []) if miss["finish"] is not None]
    for text, miss in zip(missed, misses, strict=False):
        assert f"was due at {miss['deadline']} and finished at {miss['finish']}" in text
    assert len(missed) == len(expected.get("deadline_misses", []))
    assert len(run.findings) == len(missed)


def test_equal_priority_never_preempts_and_the_preempted_keeps_the_front():
    def model():
        spawn(work, 4, name="a")
        spawn(work, 1, name="b", at=1)
        spawn(work, 1, name="high", priority=1, at=2)

    run = run_model(model, Strict(preemptive=True))
    assert segments(run) == [["a", 0, 2], ["high", 2, 3], ["a", 3, 5], ["b", 5, 6]]


def test_arrival_at_the_end_of_a_quantum_goes_first():
    run = run_model(lambda: (spawn(work, 3, name="a"), spawn(work, 1, name="b", at=2)), Fifo(2))
    assert segments(run) == [["a", 0, 2], ["b", 2, 3], ["a", 3, 4]]


def hog():
    for _ in range(10):
        work(1)
        schedule()


def test_aging_lifts_a_waiting_entry_one_band_at_a_time():
    def model():
        spawn(work, 1, name="low")
        spawn(hog, priority=2)

    assert run_model(model).stats.response["low"] == 10
    assert run_model(model, Strict(aging=1.5)).stats.response["low"] == 3


def test_quota_serves_each_band_in_turn():
    def model():
        spawn(hog, name="H", priority=7)
        spawn(hog, name="l")

    assert "".join(run_model(model, Quota(1, p7=3), steps=9).order) == "HHHlHHHlH"


def test_shuffle_follows_the_seed_and_keeps_priorities():
    def order(seed):
        def model():
            for i in range(8):
                spawn(work, 1, name=str(i), priority=i // 7)

        return run_model(model, "shuffle", seed=seed).order

    assert order(1) == order(1) != order(2)
    assert {order(seed)[0] for seed in range(5)} == {"7"}


def test_waiting_job_moves_to_its_new_band():
    def model():
        spawn(work, 2, name="running")
        spawn(work, 1, name="ahead")
        behind = spawn(work, 1, name="behind")
        spawn(setattr, behind, "priority", "p3", name="boss", priority=1, at=1)

    assert run_model(model).order == ["running", "boss", "behind", "ahead"]


class Newest(Policy):
    def pick(self, bands):
        return max((entry for band in bands for entry in band), key=lambda e: e.ready_since)


class Lowest(Policy):
    preemptive = True

    def pick(self, bands):
        return bands[-1]


def test_users_policy_may_pick_an_entry():
    def model():
        for at in range(3):
            spawn(work, 3, name=str(at), at=at)

    assert run_model(model, Newest()).order == ["0", "2", "1"]


def test_users_policy_preempts_and_decides_at_channel_operations():
    def model():
        ch = Channel()
        spawn(lambda: (ch.receive(), work(1), sleep(1), work(1)), name="low")
        spawn(lambda: (ch.send(1), work(3)), name="high", priority=5)

    assert segments(run_model(model, Lowest)) == [
        ["low", 0, 1], ["high", 1, 2], ["low", 2, 3], ["high", 3, 5],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("pick", "error", "words"),
    [
        (lambda self, bands: 0, TypeError, "Mine.pick returned 0: return one of the bands"),
        (lambda self, bands: bands[3], IndexError, "while the scheduler was picking"),
        (lambda self, bands: sleep(1), RuntimeError, "outside a tasklet"),
    ],
)
def test_policy_that_picks_badly_gets_a_clear_error(pick, error, words):
    with Scheduler(type("Mine", (Policy,), {"pick": pick})()) as scheduler:
        spawn(work, 1)
        with pytest.raises(error, match=words):
            scheduler.run()
        assert scheduler.last_run.state_at(0).bands == {0: ["work"]}


@pytest.mark.parametrize(
    "make",
    [lambda: Quota(0), lambda: Quota(1, p8=1), lambda: Fifo(0), lambda: Strict(aging=math.nan)],
)
def test_bad_policy_argument_is_refused(make):
    with pytest.raises(ValueError, match=r"use|the bands are"):
        make()


def test_aging_preempts_on_time():
    def model():
        spawn(work, 100, name="high", priority=2)
        spawn(work, 1, name="low")

    run = run_model(model, Strict(preemptive=True, aging=1))
    assert segments(run) == [["high", 0, 3], ["low", 3, 4], ["high", 4, 101]]


def test_kill_under_a_ranking_leaves_the_better_rank_first():
    def boss():
        victim = spawn(lambda: work(1), name="victim")
        spawn(work, 1, name="short", estimate=1)
        victim.kill()

    assert run_model(lambda: spawn(boss), ShortestFirst()).order == [
        "boss",
        "short",
        "victim",
        "boss",
    ]
