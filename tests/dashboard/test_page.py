"""Each panel, in the saved page: offline, with no kernel, 700 pixels wide."""

import io
from dataclasses import replace

import numpy as np
import pytest
from dashboard.models import overload, philosophers, preference, run_of
from dashboard.reading import (
    LANE,
    RULER,
    chips,
    click_lane,
    position,
    press,
    region,
    spot,
    step_shown,
)
from matplotlib.image import imread
from playwright.sync_api import expect

from ipysched import (
    Channel,
    Lock,
    Run,
    current_tasklet,
    explore,
    record,
    schedule,
    sleep,
    spawn,
    work,
)
from ipysched.views.palette import DARK, LIGHT

pytestmark = pytest.mark.browser


def painted(page, colour):
    """Count the timeline's pixels of a colour."""
    picture = region(page, "Timeline").get_by_role("img").screenshot()
    pixels = (imread(io.BytesIO(picture))[..., :3] * 255).round()
    return int(np.all(pixels == list(bytes.fromhex(colour[1:])), axis=-1).sum())


def test_buttons_and_keys_move_through_the_record(show):
    page = show(run_of(preference))
    visited = []
    for name in "Back", "Step", "Step", "Back", "Restart":
        press(page, name)
        visited.append(step_shown(page))
    for key in "End", "ArrowRight", "ArrowLeft", "Home", "ArrowRight":
        page.keyboard.press(key)
        visited.append(step_shown(page))
    assert visited == [0, 1, 2, 1, 0, 16, 16, 15, 0, 1]


def test_play_stops_at_pause_and_at_the_end(show):
    page = show(run_of(preference))
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    press(page, "Play")
    page.clock.run_for(2100)
    page.keyboard.press("Space")
    page.clock.run_for(2000)
    assert step_shown(page) == 5  # one at once, and then two a second
    page.get_by_label("Speed").select_option("100")
    press(page, "Play")
    page.clock.run_for(500)
    assert step_shown(page) == 16


def test_this_step_has_the_source_line_and_only_what_was_printed_before(show):
    page = show(run_of(preference))
    page.get_by_role("slider").fill("7")
    expect(region(page, "This step")).to_contain_text("work(0.5)")
    assert page.get_by_label("Printed so far").inner_text() == "C0 got 0 at 0.0"


def test_clicking_a_wait_goes_there_and_says_why(show):
    run = run_of(preference)
    page = show(run)
    click_lane(page, lane=3, share=0.4)
    assert page.locator(".ips-why p").all_inner_texts() == run.why("C3", at=1).splitlines()
    assert chips(page, "Channels").all_inner_texts() == ["C2", "C3", "C4"]


def test_lanes_can_be_hovered_filtered_grouped_zoomed_and_panned(show):
    page = show(run_of(preference))
    tip = page.locator(".ips-tip")

    def hover(lane, share):
        canvas, point = spot(page, lane, share)
        canvas.hover(position=point)
        return tip.inner_text().splitlines()[0]

    assert hover(4, 0.5) == "C4 blocked on ch"
    page.get_by_label("Filter by name").fill("c2, s")
    assert [hover(0, 0.2), hover(1, 0.2)] == ["C2 blocked on ch", "S running, step 7"]
    page.get_by_label("Filter by name").fill("")
    page.get_by_label("Lanes", exact=True).select_option("by worker")
    assert hover(0, 0.9) == "S running, step 15"
    press(page, "Zoom in")
    assert hover(0, 0.9) == "S running, step 9"
    page.mouse.down()
    page.mouse.move(0, region(page, "Timeline").bounding_box()["y"] + 70)
    page.mouse.up()
    assert hover(0, 0.9) == "S running, step 13"
    press(page, "Fit")
    page.get_by_label("Axis").select_option("over steps")
    click_lane(page, lane=0, share=0.25)
    assert (hover(0, 0.25), step_shown(page)) == ("C2 running, step 2", 2)


@pytest.mark.parametrize(("scheme", "palette"), [("light", LIGHT), ("dark", DARK)])
def test_work_that_takes_no_time_is_painted_in_the_theme(show, scheme, palette):
    page = show(run_of(preference))
    page.emulate_media(color_scheme=scheme)
    expect(page.locator(".ips-root")).to_have_css("color-scheme", scheme)
    page.get_by_label("Filter by name").fill("C3")
    assert 30 < painted(page, palette.states["running"]) < 200
    assert painted(page, palette.states["blocked"]) > 2000


def test_demands_quotas_limits_and_drops_are_shown(show):
    run = run_of(overload, until=30)
    page = show(run)
    dropped = (run.messages.outcome == "dropped").sum()
    expect(region(page, "Channels")).to_contain_text("at most 4 Request, then drop")
    expect(region(page, "Channels")).to_contain_text(f"{run.bands.queued[0]} of 4{dropped} dropped")
    expect(region(page, "Priority bands")).to_contain_text(f"Request×{run.bands.queued[0]}")
    assert min(painted(page, LIGHT.kind(1)), painted(page, LIGHT.kind(2))) > 500
    page.get_by_role("slider").fill(str(run.slices.query("kind == 'Status'").step.iloc[0]))
    assert page.locator(".ips-quota").all_inner_texts() == ["quota 3", "quota 2"]
    expect(page.locator(".ips-turn")).to_have_text("quota 3")
    expect(region(page, "This step")).to_contain_text("with 2 of its quota left")
    rows = region(page, "Statistics").get_by_role("row").all_inner_texts()
    assert rows[0].split("\t")[:2] == ["requests: processor and monitor", "latency"]
    latency = run.jobs.query("outcome == 'completed'").latency.mean()
    assert float(rows[1].split("\t")[1]) == pytest.approx(latency, abs=0.001)
    offered = run.bands.loc[0, "offered":"queued"].astype(int)
    assert rows[-1].split("\t")[:5] == ["p0 messages", *map(str, offered)]


def test_a_deadlock_has_its_cycle_drawn_and_a_jump_to_its_step(show):
    run = run_of(philosophers, 3)
    page = show(run)
    ring = region(page, "Findings").get_by_role("img").locator("text").all_text_contents()
    assert ring == ["P0", "fork1", "P1", "fork2", "P2", "fork0"]
    press(page, "Restart")
    page.get_by_role("link", name="Go to step").click()
    assert step_shown(page) == run.findings[0].step
    assert chips(page, "Channels", "blocked").all_inner_texts() == ["P2", "P0", "P1"]


def test_departures_are_marked_and_lead_to_their_steps(show):
    def model():
        a, b = Lock(), Lock()

        def take(first, second, delay):
            for _ in range(delay):
                schedule()
            with first:
                schedule()
                with second:
                    pass

        spawn(take, a, b, 0)
        spawn(take, b, a, 2)

    run = explore(model).failure
    page = show(run)
    visited = []
    for link in page.locator(".ips-departs").get_by_role("link").all():
        link.click()
        visited.append(step_shown(page))
        expect(region(page, "This step")).to_contain_text("departs from the default order")
    assert visited == np.flatnonzero(run.history.slices.departs).tolist() != []


def test_a_long_queue_shows_its_front_and_its_length(show):
    def receivers():
        jobs = Channel("jobs")
        for index in range(2000):
            spawn(jobs.receive, name=f"w{index}")

    page = show(run_of(receivers))
    assert chips(page, "Channels").all_inner_texts()[:2] == ["w0", "w1"]
    assert region(page, "Channels").locator(".ips-count").inner_text() == "2,000"
    assert page.locator("*").count() < 1500


def test_markup_in_names_values_and_prints_stays_text_and_fits(show):
    markup = "</script><img src=x onerror=alert(1)>\"'$x$ {name} $& <!--" * 3

    def model():
        preference(markup, markup, markup)
        spawn(Channel("box", capacity=1).send, "<b>$1</b>", name="<i>&amp;")
        spawn(Lock(name=markup + "!").acquire)
        spawn(Channel(markup + "?").receive, name="stuck")

    page = show(run_of(model))
    click_lane(page, lane=3, share=0.4)
    expect(page.locator(".ips-why")).to_contain_text(markup)
    page.keyboard.press("End")
    assert markup in page.get_by_label("Printed so far").inner_text()
    assert chips(page, "Channels", "value").all_inner_texts() == ["'<b>$1</b>'"]
    expect(region(page, "Statistics")).to_contain_text("<i>&amp;")
    expect(region(page, "Findings")).to_contain_text(markup)
    assert page.locator("img, main script").count() == 0
    assert page.locator(".ips-root").evaluate("root => root.scrollWidth - root.clientWidth") == 0


def test_an_empty_run_says_so(show):
    page = show(run_of(lambda: None))
    for name in "Step", "Play":
        press(page, name)
    expect(position(page)).to_have_text("step 0 of 0 · time 0")
    expect(region(page, "This step")).to_contain_text("There are no tasklets or agents.")


def test_a_cut_trace_counts_its_steps_from_where_it_begins(show):
    whole = run_of(preference).trace
    page = show(Run(replace(whole, first_step=5000, steps=5016)))
    expect(position(page)).to_contain_text("step 5,000 of 5,016")
    page.keyboard.press("Tab")
    page.keyboard.press("End")
    expect(region(page, "This step")).to_contain_text("it begins at step 5,000")


def test_space_plays_even_after_a_click_on_step(show):
    page = show(run_of(preference))
    page.get_by_label("Speed").select_option("100")
    press(page, "Step")
    page.keyboard.press("Space")
    expect(position(page)).to_contain_text("step 16 of 16")


@pytest.mark.parametrize(
    ("start", "gap", "times"),
    [
        (0, 0.0002, ["0", "0.0002", "0.0004"]),
        (1000, 1e-9, ["1000", "1000.000000001", "1000.000000002"]),
        (0, 1 / 3, ["0", "0.333", "0.667"]),
    ],
)
def test_the_time_has_enough_digits_to_tell_steps_apart(show, start, gap, times):
    page = show(run_of(lambda: spawn(lambda: [sleep(gap), sleep(gap)], at=start)))
    for step, time in enumerate(times):
        page.get_by_role("slider").fill(str(step))
        expect(position(page)).to_have_text(f"step {step} of 3 · time {time}")


def named_rows(page):
    table = page.get_by_role("table").filter(has_text="turnaround")
    return table.get_by_role("rowheader")


def crowd():
    for index in range(200):
        spawn(work, 1, name=f"T{index}")


def test_a_wait_that_is_clicked_stays_in_view(show):
    page = show(run_of(crowd))
    plot = region(page, "Timeline").locator(".ips-plot")
    plot.evaluate("it => new Promise((done) => { it.onscroll = done; it.scrollTop = 150 * 19; })")
    click_lane(page, lane=0, share=0.4)
    expect(page.locator(".ips-why")).to_contain_text("T150 was ready")
    assert plot.evaluate("plot => plot.scrollTop") == 150 * 19


def test_the_filter_takes_an_exact_name_first_and_the_statistics_follow(show):
    page = show(run_of(crowd))
    names = named_rows(page)
    lanes = region(page, "Timeline").locator(".ips-plot > div")
    for words, expected in (" t1 ", [1]), ("T7, 99", [7, 99, 199]), ("p0", range(200)):
        page.get_by_label("Filter by name").fill(words)
        assert names.all_inner_texts() == [f"T{index}" for index in expected][:50]
        height = 19 if len(expected) > 10 else LANE
        assert lanes.bounding_box()["height"] == RULER + height * len(expected)


def test_a_lane_shows_the_priority_of_the_step_and_the_filter_knows_each(show):
    def promote():
        current_tasklet().priority = 4
        sleep(1)

    page = show(run_of(lambda: [spawn(promote), spawn(sleep, 1)]))
    page.evaluate(
        "() => { window.texts = [];"
        "CanvasRenderingContext2D.prototype.fillText = (text) => texts.push(text); }"
    )
    for key in "End", "Home":
        page.get_by_role("slider").press(key)
    assert page.evaluate("texts.filter((text) => /^p\\d$/.test(text))") == ["p4", "p0", "p0", "p0"]
    page.get_by_label("Filter by name").fill("p4")
    assert named_rows(page).all_inner_texts() == ["promote"]


def test_on_a_phone_names_can_be_told_apart_and_a_link_leads_to_the_findings(show):
    page = show(run_of(philosophers, 5, "philosopher"))
    page.set_viewport_size({"width": 375, "height": 600})
    expect(region(page, "Findings")).not_to_be_in_viewport(ratio=0.5)
    page.get_by_role("link", name="Findings: deadlock").click()
    expect(region(page, "Findings")).to_be_in_viewport(ratio=0.9)
    expect(position(page)).to_be_in_viewport()
    names = chips(page, "Channels")
    assert len(set(names.all_inner_texts())) == 5
    spare = """(name) => name.closest(".ips-chips").getBoundingClientRect().right
        - name.getBoundingClientRect().right"""
    assert min(name.evaluate(spare) for name in names.all()) >= 14  # its edge fades
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_recorded_level_has_its_mean_and_its_curve(show):
    def model():
        spawn(lambda: [(record("<b>stock", level), sleep(1)) for level in (4, 0, 2, 2)])

    page = show(run_of(model))
    row = region(page, "Statistics").get_by_role("row").filter(has_text="<b>stock")
    assert row.inner_text().split() == ["<b>stock", "2", "0", "4", "2"]
    assert "H50V23H100V12" in row.locator("path").get_attribute("d")
    assert "stock" not in region(page, "Channels").text_content()
