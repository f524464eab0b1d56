"""Which worker runs a job, and what a switch costs."""

import pytest
from support.models import run_model, segments

from ipysched import Agent, Dispatcher, Fifo, Strict, drop_oldest, schedule, sleep, spawn, work


def placed(run):
    return run.slices[["name", "worker", "start"]].to_numpy().tolist()


def test_each_change_of_tasklet_costs_a_switch_which_counts_as_waiting():
    def model():
        Dispatcher("main", Fifo(quantum=2), switch_cost=0.5)
        spawn(work, 3, name="a")
        spawn(work, 6, name="b")

    run = run_model(model)
    assert segments(run) == [["a", 0, 2], ["b", 2.5, 4.5], ["a", 5, 6], ["b", 6.5, 10.5]]
    assert run.jobs[["busy", "wait"]].to_numpy().tolist() == [[3, 3], [6, 4.5]]
    assert run.resources.utilisation["main"] == pytest.approx(9 / 10.5)
    assert "A worker took 0.5 to switch to b." in run.why("b")


def test_a_cost_for_main_leaves_it_the_schedulers_policy_and_workers():
    def model():
        Dispatcher("main", switch_cost=1)
        for time in 3, 2, 1:
            spawn(work, time, name=str(time))

    run = run_model(model, "shortest_first", workers=2)
    assert placed(run) == [["1", 0, 0], ["2", 1, 0], ["3", 0, 2]]


def test_a_tasklet_goes_back_to_its_own_worker_for_nothing():
    def model():
        Dispatcher("main", "fifo", workers=2, switch_cost=1)
        spawn(work, 1, name="a")
        spawn(lambda: (work(2), sleep(1), schedule(), work(1)), name="b")

    assert placed(run_model(model)) == [["a", 0, 0], ["b", 1, 0], ["b", 1, 3], ["b", 1, 3]]


def test_a_switch_is_not_cut_short_and_its_reason_stays_true():
    def model():
        Dispatcher("main", Strict(preemptive=True), switch_cost=2)
        spawn(work, 1, name="first")
        spawn(work, 1, name="low")
        spawn(work, 1, name="high", priority=1, at=2)

    run = run_model(model)
    assert segments(run) == [["first", 0, 1], ["high", 5, 6], ["low", 8, 9]]
    assert "it was picked at 1, and the switch to it has now ended" in run.why("high")


def test_a_job_that_goes_during_the_switch_frees_the_worker():
    def model():
        Dispatcher("cpu", "fifo", switch_cost=2)
        spawn(work, 1, name="first", dispatcher="cpu")
        victim = spawn(work, 1, name="victim", dispatcher="cpu")
        agent = Agent("agent", dispatcher="cpu")
        agent.subscribe(int, work)
        agent.limit(int, 1, then=drop_oldest)
        agent.mailbox.send(10)
        agent.mailbox.send(1, delay=4)
        spawn(victim.kill, at=2)

    assert segments(run_model(model)) == [["first", 0, 1], ["agent", 5, 6]]


def test_a_pinned_tasklet_waits_for_its_worker_and_others_pass_it():
    def model():
        spawn(work, 3, name="a", affinity=1)
        spawn(work, 1, name="b", affinity=[1])
        spawn(work, 1, name="c")

    run = run_model(model, "fifo", workers=2)
    assert placed(run) == [["a", 1, 0], ["c", 0, 0], ["b", 1, 3]]
    assert "b may use only worker 1" in run.why("b")
    assert "first in the queue, counting only those that may use a free worker" in run.why("b")


def test_a_pinned_tasklet_preempts_on_its_own_worker_though_another_is_free():
    def model():
        spawn(work, 3, name="low")
        spawn(work, 1, name="high", priority=1, affinity=0, at=1)

    run = run_model(model, Strict(preemptive=True), workers=2)
    assert placed(run) == [["low", 0, 0], ["high", 0, 1], ["low", 1, 1]]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: spawn(work, 1, affinity=2), "cannot use worker 2: they are numbered from 0"),
        (lambda: spawn(work, 1, affinity=[]), "an affinity cannot be empty"),
        (lambda: spawn(work, 1, affinity="0"), "a worker's number cannot be '0'"),
        (lambda: Dispatcher(switch_cost=-1), "the cost of a switch cannot be -1"),
        (lambda: Dispatcher(fifo="coop"), "use one of agent, individual, cooperation"),
        (lambda: Dispatcher(batch=0), "a batch cannot be 0"),
    ],
)
def test_a_bad_option_is_named(make, words):
    with pytest.raises(ValueError, match=words):
        run_model(make, workers=2)
