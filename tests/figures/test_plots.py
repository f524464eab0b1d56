import io

import matplotlib
import numpy as np
import pytest
from figures.conftest import crowd_run
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from PIL import Image

from ipysched import Channel, Scheduler, spawn, work
from ipysched.views.palette import LIGHT
from ipysched.views.plots import draw_timeline, plot, still

pytestmark = pytest.mark.filterwarnings("error")


def axes_of(run, *args, **options):
    (ax,) = plot(run.history, *args, **options).axes
    return ax


def slices_on(ax):
    """Return (lane, start, end) of each thick bar, in the order that they ran."""
    names = [label.get_text() for label in ax.get_yticklabels()]
    boxes = [path.get_extents() for path in ax.collections[1].get_paths()]
    bars = [(names[round((box.y0 + box.y1) / 2)], box.x0, box.x1) for box in boxes]
    return sorted(bars, key=lambda bar: bar[1:])


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_still_is_a_small_png_on_white(run):
    png = still(run.history)
    picture = Image.open(io.BytesIO(png))
    assert (picture.format, picture.width) == ("PNG", 800)
    assert picture.convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    assert len(png) < 30_000


def test_still_ignores_the_users_style(runs):
    plain = still(runs["preference"].history)
    with matplotlib.rc_context({"text.usetex": True, "font.family": "serif"}):
        assert still(runs["preference"].history) == plain


def test_bars_on_the_time_axis_are_the_slices(runs):
    run, ax = runs["preference"], Figure().add_subplot()
    draw_timeline(ax, run.history)
    table = run.slices[["name", "start", "end"]]
    assert sorted(slices_on(ax)) == sorted(table.itertuples(index=False, name=None))


@pytest.mark.parametrize("name", ["preference", "timeless"])
def test_steps_that_take_no_time_get_room_in_their_order(runs, name):
    ax = axes_of(runs[name])
    bars = slices_on(ax)
    assert [lane for lane, _, _ in bars] == runs[name].order
    assert min(end - start for _, start, end in bars) > np.ptp(ax.get_xlim()) / 100


def test_ticks_of_a_stretched_axis_lie_on_what_happened_then(runs):
    ax = axes_of(runs["preference"])
    ticks = {label.get_text(): label.get_position()[0] for label in ax.get_xticklabels()}
    _, start, end = [bar for bar in slices_on(ax) if bar[0] == "C3"][-1]
    assert start < ticks["1.5"] < end


def test_each_delivery_has_an_arrow_from_sender_to_receiver(runs):
    (arrows,) = axes_of(runs["preference"], axis="time").findobj(Quiver)
    assert arrows.X.tolist() == [0, 0.5, 1, 1.5, 2]
    assert arrows.Y.tolist() == [5] * 5
    assert np.floor(arrows.Y + arrows.V).tolist() == [0, 1, 2, 3, 4]


def test_a_deadline_is_marked_on_its_lane_if_the_run_reaches_it():
    with Scheduler() as scheduler:
        for deadline in None, 2.5, 9:
            spawn(work, 1, deadline=deadline)
        (marks,) = axes_of(scheduler.run()).lines
    assert [(round(x, 6), round(y)) for x, y in marks.get_xydata()] == [(2.5, 1)]


@pytest.mark.parametrize("length", [0, 1])
def test_the_wait_that_ends_a_blocked_run_is_seen(length):
    with Scheduler() as scheduler:
        spawn(work, length)
        spawn(Channel().receive)
        assert "blocked" in legend_of(axes_of(scheduler.run()))


def test_a_dense_lane_shows_true_shares_and_still_shows_timeless_work(runs):
    run = runs["overload"]
    ax = axes_of(run)
    lanes = np.split(np.asarray(ax.images[0].get_array()), 4)

    def share(lane, colour):
        drawn = [to_hex(pixel / 255) for pixel in lane[1:-1].reshape(-1, 4)]
        return drawn.count(colour) / len(drawn)

    assert legend_of(ax) == ["Request", "running", "ready", "asleep", "dropped"]
    for lane, name in zip(lanes, ["low", "high"], strict=False):
        assert share(lane, LIGHT.kind(1)) == pytest.approx(run.stats.busy[name] / run.now, abs=0.02)
    assert share(lanes[2], LIGHT.states["running"]) > 0.05


@pytest.mark.parametrize("axis", ["time", "steps"])
def test_working_in_chunks_changes_nothing(runs, monkeypatch, axis):
    def cells():
        return np.asarray(axes_of(runs["overload"], axis=axis).images[0].get_array())

    whole = cells()
    for module in "ruler", "bars":
        monkeypatch.setattr(f"ipysched.views.{module}.CHUNK", 700)
    assert (cells() == whole).all()


def test_a_crowd_shares_lanes_and_nobody_is_left_out(runs):
    assert [label.get_text() for label in axes_of(runs["crowd"]).get_yticklabels()] == ["T ×500"]
    ax = axes_of(crowd_run([f"{number}th" for number in range(500)]))
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert len(labels) <= 24
    assert sum(1 + int(label.split(" + ")[1]) for label in labels) == 500


def test_names_and_between_choose_lanes_and_times(runs):
    ax = axes_of(runs["crowd"], names=["T7", "T3", "T400"], between=(2, 10))
    assert slices_on(ax) == [("T3", 3, 4), ("T7", 7, 8)]


def test_a_window_with_nothing_in_it_is_drawn_empty(runs):
    assert slices_on(axes_of(runs["preference"], between=(50, 60))) == []
    assert not np.asarray(axes_of(runs["crowd"], between=(600, 700)).images[0].get_array()).any()


def test_depth_ends_at_what_is_still_queued_and_keeps_its_peak(runs, monkeypatch):
    monkeypatch.setattr("ipysched.views.curves.POINTS", 10)
    ax = axes_of(runs["overload"], "depth")
    assert legend_of(ax) == ["p1", "p0"]
    assert [line.get_ydata()[-1] for line in ax.lines] == runs["overload"].bands.queued.tolist()
    assert ax.lines[1].get_ydata().max() == 50


def test_latency_falls_short_by_the_work_that_was_not_served(runs):
    ax, bands = axes_of(runs["overload"], "latency"), runs["overload"].bands
    assert [line.get_ydata()[-1] for line in ax.lines] == (bands.served / bands.offered).tolist()
    assert f"{bands.dropped[0]} dropped, {bands.queued[0]} still queued" in legend_of(ax)[1]


@pytest.mark.parametrize("kind", ["depth", " Latency"])
def test_curves_can_be_drawn_for_any_run(run, kind):
    png = plot(run.history, kind, theme="dark", title="$1 or $^")._repr_png_()
    assert Image.open(io.BytesIO(png)).convert("RGB").getpixel((0, 0)) == (0x16, 0x18, 0x1D)


def test_plot_draws_on_the_users_axes(runs):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert plot(runs["preference"].history, "depth", ax=right) is figure
    assert (len(left.lines), len(right.lines)) == (0, 1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "gantt"}, "no plot 'gantt': use one of timeline, depth, latency"),
        ({"theme": "blue"}, "use one of light, dark"),
        ({"axis": "x"}, "use one of auto, time, steps"),
        ({"between": (3, 1)}, "a start and a later end"),
        ({"between": 3}, "a start and a later end"),
        ({"names": "C9"}, "no tasklet or agent 'C9': it has C"),
        ({"kind": "depth", "names": "S"}, "no depth option 'names': use one of between"),
    ],
)
def test_a_bad_option_names_the_remedy(runs, options, words):
    with pytest.raises(ValueError, match=words):
        plot(runs["preference"].history, **options)
