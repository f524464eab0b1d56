"""Times as real logs write them are read rightly, or refused with the cause."""

import pandas as pd
import pytest
from support.models import run_model

from ipysched import arrivals, work


def arrivals_at(times):
    log = pd.DataFrame({"time": times})
    return run_model(
        lambda: arrivals(lambda row: work(1), log=log, at="time")
    ).jobs.arrival.tolist()


@pytest.mark.parametrize(
    ("times", "gap"),
    [
        (["2024-03-01 12:00:00,123", "2024-03-01 12:00:01,623"], 1.5),
        (["2024-03-01 12:00:00 UTC", "2024-03-01 12:00:02 UTC"], 2),
        (["2024-03-01 12:00:00 GMT", "2024-03-01 13:00:02+01:00"], 2),
    ],
)
def test_times_as_logs_write_them(times, gap):
    assert arrivals_at(times) == [0, gap]


@pytest.mark.parametrize("last", ["2024-03-1", "2024-03-15", "2024-03-15 12:0"])
def test_a_last_line_that_was_cut_short_is_refused(last):
    with pytest.raises(ValueError, match=r"in row 2 of the log.*cut short"):
        arrivals_at(["2024-03-15 12:00:00", "2024-03-15 12:00:02", last])


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ([2024030123, 2024030200], "a date and an hour"),
        ([202403012359, 202403020000], "its format"),
        ([900_000_000, 900_000_001], "a date before 2001"),
    ],
)
def test_numbers_that_may_be_dates_are_refused(times, cause):
    with pytest.raises(ValueError, match=cause):
        arrivals_at(times)
