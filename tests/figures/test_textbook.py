"""The pictures that a lecturer puts on a slide, against schedules that were worked out on paper."""

import re
from base64 import b64encode
from xml.etree import ElementTree

import numpy as np
import pytest
from dashboard.models import overload, philosophers, preference, run_of
from figures.conftest import AWKWARD, ping_pong_run
from figures.test_plots import axes_of, legend_of
from matplotlib.colors import to_hex
from matplotlib.path import Path
from matplotlib.text import Annotation

from ipysched import (
    Agent,
    Channel,
    Lock,
    Mlfq,
    RWLock,
    Semaphore,
    periodic,
    record,
    sleep,
    spawn,
    work,
)
from ipysched.stackless.notebook import recent_run
from ipysched.views.palette import DARKEN, LIGHT

pytestmark = pytest.mark.filterwarnings("error")


def rows_of(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def drone():
    for name, (period, length) in {"gyro": (4, 1), "steer": (6, 2), "camera": (10, 4)}.items():
        periodic(work, length, period=period, name=name)


def marks_on(ax):
    return {
        meaning: [(rows_of(ax)[round(y)], pytest.approx(x)) for x, y in line.get_xydata()]
        for meaning, line in zip(legend_of(ax)[-len(ax.lines) :], ax.lines, strict=True)
    }


def test_a_periodic_task_is_one_row_with_its_releases_deadlines_and_misses():
    ax = axes_of(run_of(drone, until=13, policy="rate_monotonic"))
    assert rows_of(ax) == ["gyro", "steer", "camera"]
    marks = marks_on(ax)
    assert [time for name, time in marks["release"] if name == "steer"] == [0, 6, 12]
    assert [time for name, time in marks["deadline"] if name == "gyro"] == [4, 8, 12]
    assert marks["missed"] == [("camera", 10)]
    assert "missed" not in legend_of(axes_of(run_of(drone, until=13, policy="earliest_deadline")))


def test_a_long_periodic_run_keeps_its_misses_and_says_how_to_see_the_rest():
    run = run_of(drone, until=1200, policy="rate_monotonic")
    ax = axes_of(run)
    assert ([*marks_on(ax)], "between=" in ax.get_xlabel()) == (["missed"], True)
    narrow = axes_of(run, between=(0, 20), names=["camera"])
    assert marks_on(narrow)["missed"] == [("camera", 10), ("camera", 20)]


def test_only_the_groups_that_crowd_the_picture_share_a_row():
    def model():
        for name in "reader0", "reader1", *(f"job{number}" for number in range(30)):
            spawn(work, 1, name=name)

    run = run_of(model)
    assert rows_of(axes_of(run)) == ["reader0", "reader1", "job ×30"]
    assert rows_of(axes_of(run, names=["job7", "job"])) == ["job7", "job ×29"]


def test_levels_follow_a_long_job_down_and_a_boost_up():
    """A runs alone down to p0. B comes at 25. The boost at 40 puts the lowest level first."""

    def model():
        spawn(work, 35, name="A")
        spawn(work, 18, name="B", at=25)

    ax = axes_of(run_of(model, policy=Mlfq([10, 10, 10], boost=40)), "levels")
    assert rows_of(ax) == [f"p{level}\nquantum 10" for level in range(3)]
    boxes = [[path.get_extents() for path in job.get_paths()] for job in ax.collections]
    bars = [[(box.x0, box.x1, round(box.y0)) for box in job] for job in boxes]
    assert bars == [
        [(0, 10, 2), (10, 20, 1), (20, 25, 0), (40, 50, 2)],
        [(25, 35, 2), (35, 40, 1), (50, 53, 2)],
    ]
    x, y = ax.lines[0].get_data()
    assert [round(np.interp(time, x, y)) for time in (5, 15, 30, 41)] == [2, 1, 0, 2]


def test_a_job_that_ends_with_its_quantum_is_not_drawn_at_the_next_level():
    ax = axes_of(run_of(lambda: spawn(work, 20), policy=Mlfq([10, 10, 10])), "levels")
    assert {*np.round(ax.lines[0].get_ydata())} == {2, 1}


def test_levels_of_a_large_run_say_how_to_narrow_it(runs):
    ax = axes_of(run_of(lambda: [spawn(work, 1, name=name) for name in "abcdefghij"]), "levels")
    assert "the first 8 of 10 jobs: choose with names=" in ax.get_xlabel()
    assert "between=" in axes_of(runs["overload"], "levels").get_xlabel()


def arrows_on(ax):
    return [each for each in ax.texts if isinstance(each, Annotation) and each.arrow_patch]


def texts_on(ax):
    return [text for each in ax.texts if (text := each.get_text())]


def time_at(ax, y):
    ticks = zip(ax.get_yticks(), rows_of(ax), strict=True)
    return float(max(tick for tick in ticks if tick[0] <= y)[1])


def test_a_sequence_has_each_message_from_its_sending_to_its_handling():
    run = run_of(overload, until=12)
    ax = axes_of(run, "sequence")
    parties = texts_on(ax)[:4]
    drawn = [
        (parties[arrow.xy[0]], time_at(ax, arrow.xyann[1]), time_at(ax, arrow.xy[1]))
        for arrow in arrows_on(ax)
    ]
    taken = run.messages.query("outcome in ('handled', 'in progress')")
    assert [name for name, *_ in drawn] == taken.receiver.tolist()
    times = [times for _, *times in drawn]
    assert np.allclose(times, taken[["sent", "started"]], atol=0.005)
    lost = [text for text in texts_on(ax) if text.endswith("(dropped)")]
    assert lost[0] == "Request(number=6) (dropped)"
    assert len(lost) == (run.messages.outcome == "dropped").sum()
    assert legend_of(ax) == ["lost or turned away", "not taken yet"]


def test_a_delayed_message_leaves_when_it_is_sent():
    def model():
        server = Agent(name="server")
        server.subscribe(str, print)
        spawn(server.mailbox.send, "hello", delay=3, at=1, name="client")

    ax = axes_of(run_of(model), "sequence")
    (arrow,) = arrows_on(ax)
    assert (time_at(ax, arrow.xyann[1]), time_at(ax, arrow.xy[1])) == (1, 4)


def test_a_long_sequence_says_how_to_narrow_it():
    ax = axes_of(ping_pong_run(1000), "sequence")
    assert ax.get_xlabel() == "The first 40 of 1,000 messages:\nchoose with between= or names="
    ax = axes_of(run_of(preference), "sequence", names=["C3"], between=(1, 2))
    assert texts_on(ax) == ["C3", "S", "ch: 3"]


def edges_on(ax):
    """Return (from, to, whether it is marked as part of a cycle) of each arrow."""
    names = {each.get_position(): each.get_text() for each in ax.texts if each.get_zorder() == 5}
    return {
        (names[each.xyann], names[each.xy], to_hex(each.arrow_patch.get_edgecolor()) == LIGHT.alert)
        for each in arrows_on(ax)
    }


def test_waits_mark_the_cycle_and_not_those_who_only_wait_for_it():
    def model():
        philosophers(2)
        spawn(spawn(Channel("bell").receive, name="cook").join, name="guest")

    run = run_of(model)
    assert edges_on(axes_of(run, "waits")) == {
        ("P0", "fork1", True), ("fork1", "P1", True), ("P1", "fork0", True), ("fork0", "P0", True),
        ("guest", "cook", False), ("cook", "bell", False),
    }  # fmt: skip
    assert edges_on(axes_of(run, "waits", names="guest")) == {
        ("guest", "cook", False),
        ("cook", "bell", False),
    }


def test_waits_at_each_step_are_those_of_the_state_there():
    run = run_of(philosophers, 3)
    for step in range(run.steps + 1):
        locks = run.state_at(step).locks.items()
        expected = {(name, holder) for name, lock in locks for holder in lock.holders}
        expected |= {(waiter, name) for name, lock in locks for waiter in lock.waiters}
        assert {edge[:2] for edge in edges_on(axes_of(run, "waits", step=step))} == expected
    with pytest.raises(ValueError, match="there is no step 7: this run's are 0 to 6"):
        run.plot("waits", step=7)


def test_a_crowd_of_waiters_and_a_long_cycle_are_drawn_short():
    def crowd():
        seats = Semaphore(1, name="seats")
        for number in range(2000):
            spawn(lambda: (seats.acquire(), sleep(1)), name=f"w{number}")

    assert edges_on(axes_of(run_of(crowd, until=0.5), "waits")) == {
        ("w1 + 1,998", "seats", False),
        ("seats", "w0", False),
    }
    ring = edges_on(axes_of(run_of(philosophers, 100), "waits"))
    assert (len(ring), ("94 more", "fork0", True) in ring) == (14, True)
    apart = run_of(lambda: [spawn(Lock(name=f"m{n}").acquire) for n in range(100)])
    assert "164 more are left out: choose with names=" in axes_of(apart, "waits").get_xlabel()


@pytest.mark.parametrize("kind", ["sequence", "waits", "levels"])
def test_a_new_plot_can_be_drawn_for_any_run(run, kind):
    assert run.plot(kind)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("kind", ["sequence", "waits", "levels"])
def test_a_new_plot_is_saved_in_each_format_with_its_names_as_text(kind, tmp_path):
    def model():
        channel = Channel(AWKWARD[0])
        spawn(channel.send, "$<b>$", name=AWKWARD[1])
        spawn(lambda: [channel.receive(), work(1), channel.receive()], name=AWKWARD[2])

    run = run_of(model)
    for suffix, theme, start in ("png", "light", b"\x89PNG"), ("pdf", "dark", b"%PDF"):
        run.save(path := tmp_path / f"a.{suffix}", kind=kind, theme=theme, dpi=50)
        assert path.read_bytes().startswith(start)
    run.save(path := tmp_path / "a.svg", kind=kind, theme="dark")
    texts = {each.text for each in ElementTree.parse(path).iterfind(".//{*}text")}
    assert AWKWARD[2] in texts
    assert ("$x^$: '$<b>$'" in texts) == (kind == "sequence")


def test_a_dark_page_can_tell_a_picture_on_white(runs):
    (sign,) = re.findall(r'src\*="(\w+)"', DARKEN)
    for theme in "light", "dark":
        png = runs["preference"].plot(theme=theme)._repr_png_()
        assert (sign in b64encode(png).decode()) == (theme == "light")


def test_a_stackless_program_that_never_sleeps_is_drawn_over_its_turns():
    from ipysched import stackless

    for _ in range(2):
        stackless.tasklet(stackless.schedule)()
    stackless.run()
    assert axes_of(recent_run()).get_xlabel() == "step"


def test_no_arrow_of_the_waits_runs_through_a_third_node():
    def model():
        def reader():
            with table.read:
                sleep(1)
                log.acquire()

        def writer():
            with log:
                table.write.acquire()

        table, log = RWLock(name="table"), Lock("log")
        spawn(reader), spawn(reader), spawn(writer)

    figure = run_of(model).plot("waits")
    figure._repr_png_()
    texts = figure.axes[0].texts
    nodes = [text for text in texts if text.get_text() in ("table", "log", "writer", "reader")]
    for arrow in (text for text in texts if isinstance(text, Annotation)):
        patch = arrow.arrow_patch
        path = Path(patch.get_path().to_polygons(patch.get_transform(), closed_only=False)[0])
        for node in nodes:
            if node.get_position() not in (arrow.xy, arrow.xyann):
                assert not path.intersects_bbox(node.get_window_extent(), filled=False)


def test_an_axis_shows_whole_figures_with_no_factor_or_offset():
    def model():
        record("bytes", 1e6)
        sleep(5)
        record("bytes", 3e6)

    figure = run_of(lambda: spawn(model, at=864_000)).plot("records", between=(864_000, 864_005))
    figure._repr_png_()
    (ax,) = figure.axes
    assert "864002" in [label.get_text() for label in ax.get_xticklabels()]
    assert "2000000" in rows_of(ax)
