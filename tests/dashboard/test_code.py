"""The code panel, the panels that a run needs, and the projector, in a saved page."""

import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from dashboard.models import lost_update, peterson, philosophers, preference, run_of
from dashboard.reading import LANE, RULER, click_lane, position, press, region, spot, step_shown
from dashboard.test_page import crowd, painted
from figures.test_textbook import drone
from playwright.sync_api import expect

from ipysched import Semaphore, explore, sleep, spawn
from ipysched.views.palette import LIGHT

pytestmark = pytest.mark.browser

# Who has just run, the number of that line, and each shared value.
HERE = """() => {
    const line = document.querySelector(".ips-listing [aria-current]");
    const values = [...document.querySelectorAll(".ips-variable")].map((each) => each.textContent);
    const text = (part) => line.querySelector(part).textContent;
    return [text(".ips-now"), Number(text(".ips-number")), values];
}"""


def markers(page):
    lines = region(page, "Code").locator(".ips-line:has(.ips-chip)").all()
    return {
        line.locator("code").inner_text().strip(): line.locator(".ips-chip").all_inner_texts()
        for line in lines
    }


def panels(page):
    shown = page.get_by_role("region").filter(visible=True).all()
    return [panel.get_attribute("aria-label") for panel in shown]


def test_one_press_of_step_is_one_line_with_its_values(show):
    run = explore(peterson).failure
    page, memory, seen = show(run), {}, []
    press(page, "Restart")
    for row in run.interleaving.itertuples():
        seen.append(page.evaluate(HERE))
        memory |= dict(
            part.split(" ", 1)[1].split(" = ") for part in row.access.split(", ") if part
        )
        assert seen[-1][:2] == [row.name, row.line]
        assert {f"{name} = {value}" for name, value in memory.items()} <= {*seen[-1][2]}
        assert step_shown(page) == row.step
        page.keyboard.press("ArrowRight")
    expect(region(page, "This step")).to_contain_text("both are inside")
    assert "inside = 0" in seen[0][2]
    for before in seen[:-4:-1]:
        press(page, "Back")
        assert page.evaluate(HERE) == before


@pytest.mark.parametrize("model", [lost_update, peterson])
def test_each_link_opens_the_thread_and_line_that_its_text_names(show, model):
    found = explore(model)
    page = show(found.failure)
    links = region(page, "Findings").locator("p", has_text="Race:").get_by_role("link").all()
    for link, side in zip(links, (found.race.first, found.race.second), strict=True):
        link.click()
        assert page.evaluate(HERE)[:2] == [side.thread, side.place[1]]
        assert link.inner_text() == f"Go to step {step_shown(page)}"
        access = page.get_by_label("Line by line").locator("[aria-current]")
        expect(access).to_contain_text(f"{'writes' if side.writes else 'reads'} {side.variable}")
    links = page.locator(".ips-departs").get_by_role("link").all()
    for link, text in zip(links, found.departures, strict=True):
        link.click()
        assert text.startswith(f"step {step_shown(page)}, time 0: {page.evaluate(HERE)[0]} ")


def test_a_thread_that_was_switched_out_has_a_broken_bar(show):
    page = show(explore(lost_update).failure)
    page.get_by_label("Filter by name").fill("A")
    ready = painted(page, LIGHT.states["ready"])
    names = page.get_by_label("Line by line").locator(".ips-cell").count()
    width = spot(page, 0, 1)[1]["x"]
    # It is ready during every line but its own two.
    assert ready / 8 == pytest.approx((width - 70) * (names - 2) / names, rel=0.1)


def test_the_loop_of_a_livelock_is_marked_and_its_link_opens_it(show):
    def model():
        wants = [False, False]

        def process(me):
            wants[me] = True
            while wants[1 - me]:
                pass
            wants[me] = False

        for me in 0, 1:
            threading.Thread(target=process, args=[me], name=f"P{me}").start()

    page = show(explore(model).failure)
    marked = page.get_by_label("Source").locator(".ips-loop code").all_inner_texts()
    assert [*map(str.strip, marked)] == ["while wants[1 - me]:", "pass"]
    page.get_by_role("link", name="Go to the loop").click()
    expect(page.locator(".ips-ran.ips-loop").first).to_have_attribute("aria-current", "step")
    assert page.evaluate(HERE)[2] == ["wants[0] = True", "wants[1] = True"]


def test_no_value_is_shown_that_a_write_to_its_container_or_item_has_outdated(show):
    def model():
        counts = {}

        def count():
            counts["a"] = counts.get("a", 0) + 1
            counts.clear()

        threading.Thread(target=count).start()
        return lambda: False

    page, seen = show(explore(model).failure), []
    for _ in range(3):
        press(page, "Back")
        seen.append(page.evaluate(HERE)[2])
    assert seen == [["counts = {}"], ["counts['a'] = 1"], ["counts = {}"]]


def test_each_line_has_a_sentence_with_its_values(show):
    page = show(explore(lost_update).failure)
    page.get_by_label("Line by line").get_by_text("writes count = 1").last.click()
    line = page.evaluate(HERE)[1]
    expect(region(page, "This step")).to_contain_text(
        f"A goes on with line {line}: it writes count = 1."
    )


def test_any_run_shows_where_each_tasklet_stands(show):
    page = show(run_of(philosophers, 3))
    assert markers(page) == {"with forks[(index + 1) % count]:": ["P0", "P1", "P2"]}
    page.get_by_role("slider").fill("1")
    assert markers(page) == {"def dine(index):": ["P1", "P2"], "sleep(1)": ["P0"]}
    assert "def preference" not in region(page, "Code").inner_text()


def test_a_run_has_only_the_panels_that_it_needs(show):
    def pool():
        workers = ThreadPoolExecutor(2)
        for _ in range(13):
            workers.submit(time.sleep, 1)

    page = show(run_of(lambda: threading.Thread(target=lambda: None).start()))
    assert panels(page) == ["This step", "Timeline", "Code"]
    page = show(run_of(pool, until=0.5))
    assert panels(page) == [
        "This step",
        "Timeline",
        "Code",
        "Channels",
        "Queue depth",
        "Statistics",
    ]
    expect(region(page, "Channels")).to_contain_text("Locks, queues")
    expect(region(page, "Queue depth")).to_contain_text("workers11")


def test_the_projector_enlarges_it_all_and_the_pointer_still_finds_its_mark(show):
    page = show(run_of(preference))
    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.locator(".ips-status").inner_text() == "replay"
    press(page, "Projector")
    looks = page.locator(".ips-root :not(button, svg, path)").evaluate_all(
        """(all) => all.filter((each) => each.checkVisibility() && each.innerText)
            .map(getComputedStyle).map((style) => [parseFloat(style.fontSize), style.color])"""
    )
    assert min(size for size, _ in looks) >= 18
    assert f"rgb{(*bytes.fromhex(LIGHT.muted[1:]),)}" not in {colour for _, colour in looks}
    for name in "Timeline", "Priority bands":
        expect(region(page, name)).to_be_in_viewport(ratio=0.9)
    canvas, point = spot(page, 3, 0.4)
    canvas.click(position=point | {"y": 1.5 * (RULER + 3.5 * LANE)})
    expect(page.locator(".ips-why")).to_contain_text("C3 waited")
    page.keyboard.press("Escape")
    expect(page.locator(".ips-root")).to_have_css("font-size", "13px")


def test_a_periodic_task_is_one_lane_and_its_queue_shows_deadlines(show):
    page = show(run_of(drone, until=60, policy="rate_monotonic"))
    assert region(page, "Timeline").locator(".ips-plot").bounding_box()["height"] == RULER + 3 * 36
    assert painted(page, LIGHT.alert) > 50
    press(page, "Restart")
    expect(region(page, "Priority bands")).to_contain_text("cameradue 10")


def test_the_lanes_follow_whoever_runs_and_say_how_many_more_there_are(show):
    page = show(run_of(crowd, until=180.5))
    plot = region(page, "Timeline").locator(".ips-plot")

    def in_view(lane):
        return 0 <= 19 * lane - plot.evaluate("plot => plot.scrollTop") <= 14 * 19

    assert plot.bounding_box()["height"] == RULER + LANE
    page.get_by_label("Lanes", exact=True).select_option("by name")
    expect(region(page, "Timeline")).to_contain_text("Scroll for 185 more lanes.")
    assert in_view(180)
    for words in "T7", "":
        page.get_by_label("Filter by name").fill(words)
    assert in_view(180)
    assert painted(page, LIGHT.states["ready"]) > 1000
    click_lane(page, lane=0, share=0.2)
    expect(page.locator(".ips-why")).to_be_visible()
    press(page, "Step")
    assert in_view(step_shown(page))


def test_the_keys_work_wherever_the_focus_has_been(show):
    page = show(run_of(preference))
    click_lane(page, lane=3, share=0.4)
    press(page, "Close")
    page.keyboard.press("Home")
    page.get_by_label("Speed").focus()
    page.keyboard.press("ArrowRight")
    page.get_by_role("slider").press("ArrowUp")
    expect(position(page)).to_contain_text("step 2 of")
    assert page.get_by_label("Speed").input_value() == "2"


def test_the_end_of_a_paused_run_says_who_has_just_run_and_why(show):
    page = show(run_of(preference, steps=3))
    expect(region(page, "This step")).to_contain_text(
        "Just now: C1 waits to receive from ch; C2 runs"
    )
    expect(region(page, "Priority bands")).to_contain_text("C2 has just run")


def test_a_list_has_its_count_and_a_semaphore_its_size_of_the_moment(show):
    def model():
        seats = Semaphore(3, name="seats")
        for number in range(4):
            spawn(lambda: (seats.acquire(), sleep(9)), name=f"a long name, number {number}")
        spawn(setattr, seats, "capacity", 4, at=1)

    page = show(run_of(model, until=2))
    page.set_viewport_size({"width": 380, "height": 800})
    seats = region(page, "Channels").locator(".ips-lock")
    for step, count in (4, "3"), (6, "4"):
        page.get_by_role("slider").fill(str(step))
        expect(seats).to_contain_text(f"{count} permits")
        assert seats.locator(".ips-count").all_inner_texts() == [count]


def test_a_name_in_the_statistics_leads_to_the_lane_behind_its_figure(show):
    page = show(run_of(crowd))
    region(page, "Statistics").get_by_role("link", name="all").click()
    assert page.get_by_label("Filter by name").input_value() == "T199"


def test_a_real_programs_queue_has_no_preference_or_balance(show):
    def model():
        orders = queue.Queue()
        threading.Thread(target=orders.get).start()
        orders.put("soup")

    card = region(show(run_of(model)), "Channels")
    expect(card).to_contain_text("ordersqueue")
    expect(card).not_to_contain_text("balance")
