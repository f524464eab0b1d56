"""Load from a rate, from gaps and from a log."""

import io
import re
from functools import partial
from itertools import repeat

import numpy as np
import pandas as pd
import pytest
from support.models import run_model

from ipysched import Dispatcher, arrivals, compare, explore, now, spawn, stream, work

run_of = partial(run_model, seed=0)


def replayed(log, **options):
    return run_of(lambda: arrivals(lambda row: work(row.size), log=log, at="time", **options)).jobs


def test_a_rate_gives_poisson_times_that_a_busy_worker_does_not_delay():
    idle, busy = (
        run_of(lambda size=size: arrivals(work, size, rate=4), until=2000).jobs.arrival
        for size in (0, 0.3)
    )
    assert busy.tolist() == idle.tolist()
    counts = np.bincount(idle.astype(int))
    assert [counts.mean(), counts.var()] == pytest.approx([4, 4], 0.07)


def test_each_source_has_times_of_its_own_that_no_other_draw_changes():
    def model(noisy):
        if noisy:
            arrivals(lambda: stream("work").random(), rate=9, count=9)
        for priority in 0, 1:
            arrivals(work, 0, rate=1, count=5, priority=priority)

    quiet, noisy, other = (
        run_of(lambda n=n: model(n), seed=seed).jobs.query("name.str.startswith('work')").arrival
        for n, seed in [(False, 0), (True, 0), (False, 1)]
    )
    assert quiet.tolist() == noisy.tolist() != other.tolist()
    assert quiet.nunique() == 10


@pytest.mark.parametrize("gaps", [[1 / 3] * 9, repeat(1 / 3), lambda: 1 / 3, np.full(9, 1 / 3)])
def test_gaps_come_before_each_arrival_and_do_not_drift(gaps):
    jobs = run_of(lambda: arrivals(work, 0, gaps=gaps, at=10, count=9)).jobs
    assert jobs.arrival.tolist()[2::3] == [11, 12, 13]


def test_keywords_go_to_spawn_or_the_function_and_a_deadline_counts_from_the_arrival():
    def model():
        pool = Dispatcher("pool")
        options = {"name": "call", "priority": 2, "dispatcher": pool, "deadline": 2.5}
        arrivals(lambda size: work(size), gaps=[5, 1], size=2, **options)

    run = run_of(model)
    assert run.stats[["priority", "dispatcher"]].to_numpy().tolist() == [[2, "pool"]] * 2
    assert [(each.kind, each.names) for each in run.findings] == [("missed deadline", ("call#2",))]


def test_an_async_function_gives_the_same_jobs():
    async def serve(size):
        await work(size)

    plain, stepped = (
        run_of(lambda f=f: arrivals(f, 1, rate=1, count=50, name="job")).jobs for f in (work, serve)
    )
    assert plain.equals(stepped)


def test_cancel_stops_them_and_a_daemons_do_not_keep_the_run_going():
    def model():
        load = arrivals(work, 0, gaps=repeat(1))
        arrivals(work, 0, gaps=repeat(1), daemon=True)
        spawn(lambda: (load.cancel(), seen.append(load.started)), at=3.5)

    seen = []
    run = run_of(model)
    assert (run.status, run.now, seen) == ("finished", 3.5, [3])


def test_a_tasklet_with_no_code_of_the_users_is_placed_at_the_call():
    def model():
        spawn(lambda: work(3))
        arrivals(work, 1, gaps=[3.5, 0.1], deadline=1)

    (finding,) = run_of(model).findings
    assert finding.place.endswith(f"line {model.__code__.co_firstlineno + 2}")


def test_they_are_enough_for_a_model():
    def model():
        arrivals(work, 1, gaps=[1, 0])

    assert compare(model, seeds=1).table.latency.item() == 1.5
    assert explore(model, check=lambda run: run.now == 3).exhausted


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "just one of"),
        ({"rate": 1, "gaps": [1]}, "just one of"),
        ({"rate": 0}, "a rate cannot be 0"),
        ({"rate": float("inf")}, "a rate cannot be"),
        ({"rate": 1, "priority": 9}, "priority 9"),
        ({"rate": 1, "dispatcher": "pool"}, "no dispatcher 'pool'"),
        ({"rate": 1, "count": -1}, "count of arrivals"),
        ({"gaps": 2}, "gaps=lambda: 2"),
        ({"gaps": [1, 1, -1]}, "gap number 3 cannot be -1"),
        ({"log": "requests.csv", "at": "time"}, "read_csv"),
        ({"log": pd.DataFrame({"Time": [1]}), "at": "when"}, "the columns are 'Time'"),
        ({"log": pd.DataFrame({"Time": [1]})}, "the columns are 'Time'"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run_of(lambda: arrivals(int, **options))


MIXED_ZONES = ["2024-03-31T03:00:01.1+02:00", "2024-03-31T01:59:59+01:00", "2024-03-31 01:00:00Z"]
DATES = pd.to_datetime(MIXED_ZONES, utc=True, format="ISO8601")


@pytest.mark.parametrize(
    "times",
    [
        MIXED_ZONES,
        [*map(pd.Timestamp, MIXED_ZONES)],
        DATES.tz_convert("Europe/Berlin"),  # across the change to summer time
        DATES.tz_localize(None).as_unit("ms"),
        DATES - DATES.min(),
        [date.timestamp() for date in DATES],
        pd.Categorical(MIXED_ZONES),
        pd.array([2.1, 0, 1], "Float64"),
    ],
    ids=["text", "zones", "summer time", "naive", "timedelta", "epoch", "categories", "clock"],
)
def test_a_log_replays_in_order_of_time_however_that_is_written(times):
    jobs = replayed(pd.DataFrame({"time": times, "size": [1, 2, 3]}))
    assert jobs[["arrival", "busy"]].to_numpy().tolist() == [[0, 2], [1, 3], [2.1, 1]]


def test_rows_are_made_as_they_come_and_give_their_cells_by_name(monkeypatch):
    monkeypatch.setattr("ipysched.load.logs.CHUNK", 2)
    log = pd.DataFrame({"size in kB": range(5), "count": [*"abcde"]}, [9, 9, 7, 8, 7])
    seen = []

    def serve(row, extra):
        seen.append((now(), row["size in kB"], row.count, extra))

    run = run_of(lambda: arrivals(serve, "!", log=log.rename_axis("t"), at="t"), until=8)
    assert seen == [(7, 2, "c", "!"), (7, 4, "e", "!"), (8, 3, "d", "!")]
    assert len(run.stats) == 3


def test_a_row_can_give_the_priority():
    log = pd.DataFrame({"time": [0, 0], "size": [1, 2], "class": [0, 3]})
    assert replayed(log, priority=lambda row: row["class"]).start.tolist() == [2, 0]
    with pytest.raises(ValueError, match="row 1 of the log, priority 9"):
        replayed(log, priority=lambda row: row["class"] * 3)


def test_a_column_is_found_whatever_its_case_and_spacing():
    assert replayed(pd.DataFrame({"Time ": [3], " SIZE": [2]})).end.tolist() == [5]


def test_an_empty_log_starts_nothing():
    assert replayed(pd.read_csv(io.StringIO("time,size\n"))).empty


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [
        ("1,1", ",1", "missing time"),
        ("1,1", "Total,1", "not a number"),
        ("1,1", "-2,1", "0 or more"),
        ("1700000000,1", "1700000000000,1", "unit"),
        ("1700000000,1", "0,1", "other rows are dates"),
        ("2024-01-02,1", "01/02/2024,1", "not a date"),
        ("2024-01-02T10:00Z,1", "2024-01-02T10:00,1", "no time zone"),
        ("1,1", "2,", "time to work cannot be nan"),
        ("1,1", "2,-1", "time to work cannot be -1"),
    ],
)
def test_a_bad_value_is_refused_with_its_row(first, second, fault):
    log = pd.read_csv(io.StringIO(f"id,time,size\n40,{first}\n41,{second}\n"), index_col="id")
    with pytest.raises(ValueError, match=fault) as raised:
        replayed(log)
    assert raised.match("row 41 of the log")


@pytest.mark.parametrize(
    "times", [[45352.5, 45353.5], [2460371.0, 2460372.0], [20240229, 20240301]], ids=str
)
def test_numbers_that_may_be_dates_are_refused_and_either_remedy_works(times):
    with pytest.raises(ValueError, match="Say which") as raised:
        replayed(pd.DataFrame({"time": times, "size": 0}))
    scope = {"pd": pd, "times": pd.Series(times)}
    as_dates, as_clock = (
        replayed(pd.DataFrame({"time": eval(remedy.replace("…", "times"), scope), "size": 0}))
        for remedy in re.findall(r'pd\.\w+\(.*?"\)', str(raised.value))
    )
    assert (as_dates.arrival.tolist(), as_clock.arrival.tolist()) == ([0, 86_400], times)


def test_a_keyword_that_never_reaches_the_function_is_told_of_once():
    def customer(rate=0.5, name="anyone"):
        work(rate)

    with pytest.warns(UserWarning, match="arrivals keeps rate= for itself") as told:
        run_of(lambda: arrivals(customer, rate=2, count=3, estimate=1))
    assert len(told) == 1
