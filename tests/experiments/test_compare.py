import random
import signal
from math import isnan, sqrt
from statistics import mean, stdev

import numpy as np
import pytest
from experiments.models import handover, server

from ipysched import Channel, Limits, Policy, Quota, sleep, spawn, stream, work
from ipysched.experiments.compare import compare
from ipysched.experiments.intervals import critical_t
from ipysched.experiments.trial import NotRepeatable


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


def test_throughput_counts_values_and_not_turns():
    table = compare(handover, preference=["receiver", "sender"], seeds=1).table
    assert table["steps"].nunique() == 2
    assert table["throughput"].tolist() == pytest.approx([3 / 4.5] * 2)


def test_backlog_in_a_channel_is_not_hidden():
    def model():
        jobs = Channel(capacity=10)
        for _ in range(10):
            jobs.send(2)
        spawn(lambda: [work(job) for job in jobs])

    result = compare(model, until=5, seeds=1)
    names = ["mean_wait", "channel_wait", "channel_queued", "unfinished"]
    assert result.table.iloc[0][names].tolist() == [0, (0 + 2 + 4) / 3, 7, 1]
    assert "channel_queued" in repr(result)


def test_dropped_and_unfinished_work_stand_beside_the_waits():
    result = compare(server, load=3.0, most=[2, 1000], seeds=3, until=50)
    table = result.table
    assert table.loc[(3.0, 2), "dropped"] > 50
    assert table.loc[(3.0, 1000), "queued"] > 50
    assert np.allclose(table["offered"], table["served"] + table["dropped"] + table["queued"])
    assert "dropped" in repr(result)
    assert "queued" in repr(result)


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
    assert result.runs[0].trace.dispatchers[0].rule == "fifo"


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
    monkeypatch.setattr("ipysched.experiments.runs.KEPT", 0)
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

    assert repr(compare(model, size=[1, 3], seeds=2)).splitlines() == [
        "2 variants, 2 seeds.",
        "",
        "size  end  steps  waiting  turnaround",
        "1       2      2      0.5         1.5",
        "3       4      2      1.5         3.5",
        "",
        "Against size=1, paired by seed:",
        "size  end  steps  waiting  turnaround",
        "3      +2      0       +1          +2",
        "",
        "With seed 0, the schedules first part at step 0, time 1.",
    ]
    assert capsys.readouterr() == ("", "")
