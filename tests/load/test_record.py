"""Levels that a model records."""

import numpy as np
import pytest

from ipysched import Channel, Scheduler, compare, record, sleep, spawn


def shop(scale=1):
    Channel("stock")
    record("stock", 10 * scale)
    spawn(lambda: [(sleep(gap), record("stock", np.int64(n))) for gap, n in [(1, 2), (3, 6)]])
    spawn(lambda: (record("late", 1), sleep(2)), at=3)


def test_each_value_is_a_row_and_a_step_of_the_curve():
    with Scheduler() as scheduler:
        shop()
        run = scheduler.run()
    rows = [[0, "stock", 10], [1, "stock", 2], [3, "late", 1], [4, "stock", 6]]
    assert run.records.to_numpy().tolist() == rows
    line = run.plot("records").axes[0].lines[0]
    assert line.get_xydata().tolist() == [[0, 10], [1, 2], [4, 6], [5, 6]]
    assert "stock 4.4 2 10 6" in " ".join(repr(run).split())
    assert run.resources.kind.tolist() == ["dispatcher", "channel"]
    assert not run.state_at(1).locks


def test_compare_weighs_a_level_by_time_after_the_warm_up():
    table = compare(shop, scale=[1, 3], warmup=0.5, seeds=1).table
    assert table.stock.tolist() == pytest.approx([17 / 4.5, 27 / 4.5])
    assert table.late.tolist() == [1, 1]


@pytest.mark.parametrize("value", ["3", None, float("nan"), [1]])
def test_a_value_is_a_finite_number(value):
    with Scheduler(), pytest.raises((TypeError, ValueError), match=r"'stock'.*number"):
        record("stock", value)


def test_no_level_is_left_out_of_the_plot_or_the_summary_unsaid():
    with Scheduler() as scheduler:
        for number in range(30):
            record(f"shelf{number}", number)
        spawn(sleep, 1)
        run = scheduler.run()
    (ax,) = run.plot("records").axes
    assert [line.get_ydata()[0] for line in ax.lines] == [*range(30)]
    assert [text.get_text() for text in ax.get_legend().texts][-2:] == ["shelf23", "6 more"]
    assert "And 18 more in run.records." in repr(run)
