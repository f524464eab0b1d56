import random
import signal
from math import isnan, sqrt
from statistics import mean, stdev

import numpy as np
import pandas as pd
import pytest
from experiments.models import handover, server

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Fifo,
    Limits,
    Lock,
    Policy,
    Quota,
    Semaphore,
    Strict,
    now,
    sleep,
    spawn,
    stream,
    work,
)  # fmt: skip
from ipysched.comparing.compare import compare
from ipysched.comparing.intervals import critical_t
from ipysched.trials.trial import NotRepeatable


def test_every_combination_has_a_row():
    result = compare(
        server, policy=["strict", Quota(1)], load=np.array([0.5, 0.8]), seeds=2, until=20
    )
    assert result.table.index.names == ["policy", "load"]
    assert [*result.table.index] == [(p, x) for p in ("strict", "Quota(1)") for x in (0.5, 0.8)]
    assert len(result.runs) == 8
    assert result.runs[5] is result.run(Quota(1), 0.5, seed=1)
    assert result.runs[5].trace.dispatchers[0].policy == "Quota(1)"


def test_figures_are_those_worked_out_by_hand():
    def model():
        for priority, length in (1, 2), (0, 3), (0, 5):
            spawn(work, length, priority=priority)

    row = compare(model, seeds=2).table.iloc[0]
    assert row["mean_wait"] == pytest.approx((0 + 2 + 5) / 3)
    assert row[["p50", "mean_wait_p1", "mean_wait_p0", "end"]].tolist() == [2, 0, 3.5, 10]
    assert row[["throughput", "turnaround", "steps"]].tolist() == pytest.approx([0.3, 17 / 3, 3])
    assert row["mean_wait_ci"] == 0


def test_a_job_waits_once_however_often_it_is_preempted():
    def model():
        for at, length in enumerate([8, 4, 9, 5]):
            spawn(work, length, at=at)

    table = compare(model, policy=[Fifo(), Fifo(quantum=4)], seeds=1).table
    assert table.mean_wait.tolist() == [8.75, 11.75]


def test_a_queue_at_a_semaphore_is_a_wait_and_each_resource_has_its_row():
    def ward(beds):
        free = Semaphore(beds, "beds")
        for _ in range(10):
            spawn(lambda: (free.acquire(), sleep(1), free.release()))

    result = compare(ward, beds=[1, 10], seeds=2)
    assert (result.table.mean_wait.tolist(), result.table.latency.tolist()) == ([4.5, 0], [5.5, 1])
    names = ["capacity", "utilisation", "mean_queue", "mean_queue_ci"]
    assert result.resources.loc[(1, "beds"), names].tolist() == [1, 1, 4.5, 0]


def test_a_monitor_does_not_change_what_throughput_counts():
    def model(monitored):
        spawn(lambda: [(sleep(1), spawn(work, 0.5)) for _ in range(999)], dispatcher=Dispatcher())
        if monitored:
            monitor = Agent()
            monitor.subscribe(str, len)
            monitor.mailbox.send("tick", delay=100, period=100)

    table = compare(model, monitored=[False, True], until=1000, seeds=1).table
    assert table.throughput.tolist() == pytest.approx([1, 1], abs=0.02)


def test_a_killed_job_is_abandoned_and_has_no_latency_or_throughput():
    def model(patience):
        for job in [spawn(work, 10) for _ in range(5)]:
            spawn(job.kill, at=patience, daemon=True, dispatcher=Dispatcher())

    table = compare(model, patience=[1, 1000], seeds=1).table
    assert table.abandoned.tolist() == [5, 0]
    assert table[["latency", "throughput"]].isna().to_numpy().tolist() == [[1, 1], [0, 0]]


def test_rates_are_measured_from_the_first_arrival():
    result = compare(lambda at: spawn(work, 2, at=at), at=[0, 10**6], seeds=1)
    assert result.table.throughput.tolist() == [0.5, 0.5]
    assert result.resources.utilisation.tolist() == [1, 1]


def test_where_tasklets_loop_over_a_channel_its_values_are_the_requests():
    def model():
        jobs = Channel("jobs", capacity=10)
        for _ in range(10):
            jobs.send(2)
        spawn(lambda: [work(job) for job in jobs])

    result = compare(model, until=5, seeds=1)
    row = result.table.iloc[0]
    assert row[["channel_wait", "channel_queued"]].tolist() == [(0 + 2 + 4) / 3, 7]
    assert row[["latency", "throughput", "mean_wait"]].isna().all()
    title, header, first = repr(result).split("Channels")[1].splitlines()[:3]
    assert (title, header.split()[-1], first.split()[-1]) == (" (values):", "queued", "7")


@pytest.mark.parametrize("through", ["channels", "agents"])
def test_a_sum_over_stages_that_differ_is_no_figure(through):
    def model(stages):
        def stage(onward):
            if through == "agents":
                agent = Agent()
                agent.subscribe(int, lambda item: (work(1), onward(item)))
                return agent.mailbox.send
            line = Channel(capacity=9)
            spawn(lambda: [(work(1), onward(line.receive())) for _ in range(9)])
            return line.send

        send = int
        for _ in range(stages):
            send = stage(send)
        for item in range(9):
            send(item)

    result = compare(model, stages=[1, 3], seeds=1)
    assert result.table[["throughput", "channel_wait"]].isna().to_numpy().all()
    assert "latency" not in repr(result)


def test_a_design_that_deadlocks_is_counted_first_and_not_ranked():
    def model(ordered):
        def diner(first, second):
            sleep(random.random())
            with first:
                sleep(0.5)
                with second:
                    work(1)

        forks = Lock(), Lock()
        spawn(diner, *forks)
        spawn(diner, *forks[:: 1 if ordered else -1])

    draws = [random.Random(seed) for seed in range(6)]
    seeds = [seed for seed, draw in enumerate(draws) if abs(draw.random() - draw.random()) < 0.5]
    assert seeds == [0, 2, 3, 4, 5]
    result = compare(model, ordered=[True, False], seeds=6)
    assert result.table.deadlocked.tolist() == result.findings.deadlock.tolist() == [0, 5]
    assert result.table.loc[False, ["end", "latency"]].isna().all()
    assert result.differences["end"].isna().all()
    assert (
        repr(result)
        .splitlines()[2]
        .startswith("ordered=False: 5 of 6 deadlocked (seeds 0, 2, 3, 4 and 5)")
    )
    assert "Against" not in repr(result)


def test_a_figure_that_only_some_runs_have_says_how_many():
    def model():
        spawn(work, 1)
        return {"rare": [7] if random.random() < 0.5 else []}

    result = compare(model, seeds=3)
    assert result.counts.loc["model", ["rare", "latency"]].tolist() == [1, 3]
    assert "7 (1 of 3 runs)" in repr(result)


def test_a_policy_finds_its_run_however_it_is_written():
    result = compare(handover, policy=["strict", "fifo", Quota(1), Fifo(2)], seeds=1)
    assert [result.run(each) for each in (Strict(), Fifo(), Quota(1), Fifo(2))] == result.runs[:]


def test_a_policy_that_reaches_no_work_is_refused():
    def model():
        pool = Dispatcher("pool")
        for length in 9, 5, 1:
            spawn(work, length, estimate=length, dispatcher=pool)

    with pytest.raises(ValueError, match="all the work is on 'pool'"):
        compare(model, policy=["fifo", "shortest_first"], seeds=1)


def test_a_model_that_sizes_main_is_still_compared_under_each_policy():
    def model(own=None):
        Dispatcher("main", own, workers=1)
        for length in 9, 5, 1:
            spawn(work, length)

    policies = ["fifo", "shortest_first"]
    assert compare(model, policy=policies, seeds=1).table.latency.tolist() == pytest.approx(
        [(9 + 14 + 15) / 3, (1 + 6 + 15) / 3]
    )
    with pytest.raises(ValueError, match="in place of those to be compared"):
        compare(model, own="fifo", policy=policies, seeds=1)


class Tally:
    __slots__ = ("count",)

    def __init__(self):
        self.count = 0


@pytest.mark.parametrize("leak", ["ends", "tally", "dice"])
def test_state_that_leaks_from_run_to_run_is_refused_by_name(leak):
    ends, tally, dice = [], Tally(), np.random.default_rng(0)

    def model(length):
        def job():
            work(dice.random() if leak == "dice" else length)
            ends.extend([now()] * (leak == "ends"))
            tally.count += leak == "tally"

        spawn(job)
        return lambda: {"done_at": ends, "count": tally.count}

    with pytest.raises(NotRepeatable, match=f"changed `{leak}`, from outside"):
        compare(model, length=[1, 10], seeds=3)


def test_every_argument_is_copied_for_each_run_but_a_channel_is_itself():
    shared, frame = Channel(capacity=1), pd.DataFrame({"size": [1.0, 2.0]})

    def model(tally, log, channel, module):
        tally.count += 1
        log["size"] *= 2
        spawn(work, tally.count + log["size"].sum())
        assert (channel, module) == ([shared], np)

    table = compare(model, tally=Tally(), log=frame, channel=[[shared]], module=np, seeds=3).table
    assert table[["runs", "end", "end_ci"]].to_numpy().tolist() == [[3, 7, 0]]


def test_dropped_and_unfinished_work_stand_beside_the_waits():
    result = compare(server, load=3.0, most=[2, 1000], seeds=3, until=50)
    table = result.table
    assert table.loc[(3.0, 2), "dropped"] > 50
    assert table.loc[(3.0, 1000), "queued"] > 50
    assert np.allclose(table["offered"], table["served"] + table["dropped"] + table["queued"])
    assert "mean_wait abandoned unfinished" in " ".join(repr(result).split())


def test_variants_see_the_same_workload():
    offered = compare(server, policy=["strict", "fifo"], seeds=4, until=50).samples["offered"]
    assert offered["strict"].tolist() == offered["fifo"].tolist()
    assert offered["strict"].nunique() > 1


def test_interval_is_students_over_the_seeds_and_differences_are_paired():
    def model(shift):
        spawn(sleep, 1)
        return {"x": stream("x").random() + shift}

    result = compare(model, shift=[0, 0.01], seeds=10)
    xs = result.samples.loc[0, "x"].tolist()
    assert result.table.loc[0, "x"] == pytest.approx(mean(xs))
    assert result.table.loc[0, "x_ci"] == pytest.approx(2.262157 * stdev(xs) / sqrt(10))
    assert result.differences.loc[0.01, ["x", "x_ci"]].tolist() == pytest.approx([0.01, 0])
    assert result.against(shift=0.01).loc[0, "x"] == pytest.approx(-0.01)


@pytest.mark.parametrize(
    ("freedom", "value"), [(1, 12.7062), (2, 4.3027), (3, 3.1824), (19, 2.0930), (1000, 1.9623)]
)
def test_critical_values_are_those_of_the_tables(freedom, value):
    assert critical_t(freedom) == pytest.approx(value, abs=1e-4)


def test_one_seed_gives_no_interval():
    result = compare(server, seeds=1, until=20)
    assert isnan(result.table["mean_wait_ci"].iloc[0])
    assert "±" not in repr(result)


def test_warm_up_leaves_out_what_arrived_early():
    def model():
        for at in 0, 0, 0, 10, 10:
            spawn(work, 1, at=at)

    row = compare(model, warmup=5, seeds=1).table.iloc[0]
    assert row[["offered", "mean_wait", "throughput"]].tolist() == pytest.approx([2, 0.5, 2 / 7])


def test_own_figures_come_from_the_model_and_from_figures():
    def model(style):
        state = {"count": 0, "times": [], "channel": Channel()}

        def body():
            state["count"] += 3
            state["times"] += [1, 2]

        spawn(body)
        return state if style == "dict" else lambda run: {"count": run.steps}

    table = compare(model, style=["dict", "function"], figures={"n": lambda run: 7}, seeds=1).table
    assert table["count"].tolist() == [3, 1]
    assert table.loc["dict", "times"] == 1.5
    assert table["n"].tolist() == [7, 7]
    assert "channel" not in table


def test_policy_goes_to_a_model_that_names_it_and_any_key_to_one_that_takes_any():
    def named(policy):
        spawn(sleep, len(policy))

    def anything(**values):
        assert [*values] == ["ch.preference"]
        handover(values["ch.preference"])

    assert compare(named, policy=["a", "bb"], seeds=1).table["end"].tolist() == [1, 2]
    result = compare(anything, policy="fifo", seeds=1, **{"ch.preference": ["receiver", "sender"]})
    assert result.table["runs"].tolist() == [1, 1]
    assert result.runs[0].trace.dispatchers[0].policy == "Fifo()"


def test_run_cannot_use_up_a_value_or_a_policy():
    class Tiring(Policy):
        picks = 0

        def pick(self, bands):
            self.picks += 1
            return bands[0 if self.picks == 1 else -1]

    def model(jobs):
        while jobs:
            spawn(work, jobs[-1], priority=jobs.pop())

    samples = compare(model, jobs=[[1, 2]], policy=Tiring(), seeds=3).samples
    assert samples["mean_wait"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": [1], "colour": [1]}, "no parameter 'colour'.*size, policy"),
        ({"size": []}, "size is an empty list"),
        ({}, "needs 'size'"),
        ({"size": 1, "policy": ["fifo", "best"]}, "no policy 'best'"),
        ({"size": 1, "seeds": 0}, "number of seeds"),
        ({"size": 1, "seeds": []}, "empty list"),
        ({"size": 1, "seeds": [1, 1]}, "twice"),
        ({"size": 1, "until": 5, "warmup": 5}, "warm-up"),
        ({"size": 1, "executor": 4}, "ProcessPoolExecutor"),
        ({"size": 1, "figures": {"x": 3}}, "must be a function"),
        ({"size": range(10**5)}, "too many"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(options, message):
    calls = []
    with pytest.raises((TypeError, ValueError), match=message):
        compare(lambda size: calls.append(size), **options)
    assert not calls


def test_exception_is_reported_in_its_row_and_the_rest_go_on():
    def model(divisor):
        spawn(lambda: sleep(1 / divisor), name="divider", priority=divisor)

    result = compare(model, divisor=[0, 9, 2], seeds=2)
    table = result.table
    assert table["runs"].tolist() == [0, 0, 2]
    assert "ZeroDivisionError" in table.loc[0, "error"]
    assert "divider" in table.loc[0, "error"]
    assert "priority 9" in table.loc[9, "error"]
    assert table["error"].isna().tolist() == [False, False, True]
    assert result.run(0).status == "failed"
    assert "ZeroDivisionError" in repr(result)


def test_failure_under_some_seeds_is_counted():
    def model():
        spawn(sleep, random.random() - 0.5)

    failures = sum(random.Random(seed).random() < 0.5 for seed in range(10))
    row = compare(model, seeds=10).table.iloc[0]
    assert row["runs"] == 10 - failures
    assert row["error"].startswith(f"{failures} of 10 runs failed")


def test_endless_variant_has_no_figures_and_is_told_to_give_until():
    result = compare(server, limits=Limits(steps=100))
    row = result.table.iloc[0]
    assert (row["runs"], len(result.runs)) == (0, 1)
    assert isnan(row["mean_wait"])
    assert "`until`" in row["error"]


def test_blocked_end_is_shown():
    assert "blocked" in repr(compare(lambda: spawn(Channel().receive), seeds=2))


def test_interrupt_keeps_what_has_finished():
    calls = []

    def model(size):
        calls.append(size)
        spawn(signal.raise_signal, signal.SIGINT) if len(calls) == 6 else spawn(sleep, size)

    result = compare(model, size=[1, 2])
    assert result.table["runs"].tolist() == [3, 2]
    assert result.differences["pairs"].tolist() == [2]
    assert "interrupted after 5 runs" in repr(result)


def test_run_that_was_not_kept_is_made_again_or_refused(monkeypatch):
    monkeypatch.setattr("ipysched.comparing.runs.KEPT", 0)
    scale = [1]
    result = compare(lambda: spawn(sleep, scale[0] * random.random()), seeds=3)
    assert [run.now for run in result.runs] == result.samples["end"].tolist()
    scale[0] = 2
    with pytest.raises(NotRepeatable, match="compare again"):
        result.runs[0]


def test_parting_is_the_first_slice_that_differs():
    result = compare(handover, preference=["receiver", "sender"], seeds=1)
    one, other = (run.slices for run in result.runs)
    step = result.parting.step
    assert one[:step].equals(other[:step])
    assert not one[: step + 1].equals(other[: step + 1])
    assert compare(handover, preference=["sender", 1], seeds=1).parting is None


def test_slices_that_begin_alike_part_when_the_first_ends():
    assert compare(lambda size: spawn(work, size, at=1), size=[2, 3], seeds=1).parting == (0, 3)


def test_text_carries_the_result_and_the_runs_print_nothing(capsys):
    def model(size):
        spawn(lambda: (print("noise"), work(size)))
        spawn(work, 1)

    place = f"test_compare.py, line {model.__code__.co_firstlineno + 2}"
    assert repr(compare(model, size=[1, 3], seeds=2)).splitlines() == [
        "2 variants, 2 seeds.",
        "",
        "Requests (lambda and work):",
        "size  latency  latency_p99  throughput  mean_wait",
        "1         1.5         1.99           1        0.5",
        "3         3.5         3.99         0.5        1.5",
        "",
        "Longest waits:",
        "size  cause  place                      total  mean  tail",
        f"1     main   {place}      1     1   0.5",
        f"3     main   {place}      3     3  0.75",
        "",
        "Busiest resources:",
        "size  resource  utilisation  throughput  mean_queue  mean_wait",
        "1     main                1           1         0.5        0.5",
        "3     main                1         0.5        0.75        1.5",
        "",
        "Whole runs:",
        "size  end  steps",
        "1       2      2",
        "3       4      2",
        "",
        "Against size=1, paired by seed:",
        "size  latency  latency_p99  throughput  mean_wait  end  steps",
        "3          +2           +2        -0.5         +1   +2      0",
        "",
        "With seed 0, the schedules first differ at step 0, time 1.",
    ]
    assert capsys.readouterr() == ("", "")
