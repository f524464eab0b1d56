"""The dashboard in real JupyterLab and Notebook 7, with a real kernel."""

import pytest
from dashboard.reading import chips, click_lane, position, press, region, step_shown
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
both_apps = pytest.mark.parametrize("app", ["lab", "notebook"])

LOAD = "%load_ext ipysched\nfrom ipysched import *\n%channel ch --preference receiver"
CONSUMERS = "%%tasklet C --count 3\nprint(f'C{index} got {ch.receive()}')"
PRODUCER = "%%tasklet S\nfor job in range(3):\n    ch.send(job)\n    work(0.5)"
ENDLESS = "%%tasklet ticker\nwhile True:\n    sleep(1)"
STEPS = "print('steps:', Scheduler.current().engine.steps)"


@both_apps
def test_two_dashboards_step_apart_and_outlive_a_reload(jupyter, browser, app):
    cells = [LOAD, CONSUMERS, PRODUCER, "%run_scheduler", "%run_scheduler --steps 4", STEPS]
    with jupyter.open(browser, cells, app) as notebook:
        whole, paused = notebook.run(0, 1, 2, 3), notebook.run(4)
        expect(chips(whole, "Priority bands", "ready")).to_have_text(["C1", "C2", "S"])
        expect(region(whole, "Definitions")).to_contain_text("%%tasklet C --count 3")
        whole.get_by_role("slider").fill("3")
        expect(chips(whole, "Channels")).to_have_text(["C0", "C1", "C2"])
        press(whole, "Step")
        expect(region(whole, "This step")).to_contain_text("ch prefers receivers, so C0 runs")
        press(whole, "Back")
        notebook.page.keyboard.press("ArrowLeft")
        expect(position(whole)).to_contain_text("step 2 of 10")
        click_lane(whole, lane=2, share=0.3)
        expect(region(whole, "Timeline")).to_contain_text("at 1, when S sent on ch.")
        whole.get_by_role("slider").fill("6")

        # Past the end of a paused run, the scheduler really runs, and prints in that cell.
        expect(position(paused)).to_contain_text("step 4 of 4")
        press(paused, "Step")
        expect(position(paused)).to_contain_text("step 5 of 5")
        expect(paused.locator(".jp-RenderedText:visible")).to_have_text("C0 got 0")
        expect(notebook.run(5)).to_contain_text("steps: 5")

        notebook.reload()
        expect(position(whole)).to_contain_text("step 6 of 10")
        expect(position(paused)).to_contain_text("step 5 of 5")
        paused.get_by_label("Speed").select_option("100")
        press(paused, "Restart")
        press(paused, "Play")
        expect(region(paused, "This step")).to_contain_text("Finished at time 1.5 after 10 steps")
        expect(region(paused, "This step")).to_contain_text("no longer saves these steps")
        assert step_shown(whole) == 6


@both_apps
def test_an_endless_model_plays_and_pauses_while_cells_run(jupyter, browser, app):
    meddle = "late = spawn(ch.receive, name='late', priority=3)"
    cells = [LOAD, ENDLESS, "%run_scheduler --live", meddle, STEPS, "%run_scheduler --steps 2"]
    with jupyter.open(browser, cells, app, subshells=app == "lab") as notebook:
        live = notebook.run(0, 1, 2)
        expect(live.locator(".ips-status")).to_have_text("live")
        notebook.run(3)
        expect(chips(live, "Channels", "blocked")).to_have_text(["late"])
        live.get_by_label("Speed").select_option("10000")
        expect(position(live)).to_contain_text(",")
        press(live, "Pause")
        expect(live.locator(".ips-status")).to_have_text("paused")
        steps = int(notebook.run(4).get_by_text("steps:").inner_text().split()[1])
        expect(position(live)).to_contain_text(f"step {steps:,} of {steps:,}")
        press(live, "Step")
        expect(position(live)).to_contain_text(f"step {steps + 1:,} of {steps + 1:,}")

        press(live, "Play")
        expect(live.locator(".ips-status")).to_have_text("live")
        expect(position(notebook.run(5))).to_contain_text("step 2 of 2")
        expect(region(live, "This step")).to_contain_text("The record ends here.")
        assert step_shown(live) > steps


def test_pause_stops_a_spinning_tasklet_with_subshells_on(jupyter, browser):
    pytest.importorskip("ipykernel", "7", reason="subshells came with ipykernel 7")
    subshells = (
        "manager = get_ipython().kernel.shell_channel_thread.manager\n"
        "print('subshells:', bool(manager.list_subshell()))"
    )
    cells = [LOAD, "%%tasklet spinner\nwhile True:\n    pass", "%run_scheduler --live", subshells]
    with jupyter.open(browser, cells, subshells=True) as notebook:
        live = notebook.run(0, 1, 2)
        expect(chips(live, "Priority bands", "running")).to_have_text(["spinner"])
        press(live, "Pause")
        expect(live.locator(".ips-status")).to_have_text("paused")
        expect(notebook.run(3)).to_contain_text("subshells: True")


def test_a_large_run_stays_out_of_the_notebook_and_comes_back_on_reload(jupyter, browser):
    cells = [LOAD, ENDLESS, "%run_scheduler --steps 40000"]
    with jupyter.open(browser, cells) as notebook:
        output = notebook.run(0, 1, 2)
        expect(position(output)).to_contain_text("step 40,000 of 40,000")
        notebook.reload()
        expect(position(output)).to_contain_text("step 40,000 of 40,000")
        assert notebook.path.stat().st_size < 200_000

        notebook.command("apputils:change-theme", theme="JupyterLab Dark")
        expect(output.locator(".ips-root")).to_have_css("color-scheme", "dark")
        notebook.command("apputils:change-theme", theme="JupyterLab Light")
        expect(output.locator(".ips-root")).to_have_css("color-scheme", "light")


def test_panels_work_in_layouts_and_go_on_showing_once_let_go(jupyter, browser):
    layout = (
        "from ipywidgets import HBox, VBox\nrun = %run_scheduler\nboard = run.dashboard\n"
        "VBox([board.controls, HBox([board.bands, board.channels])])"
    )
    leave = "board.let_go()\nprint('open:', bool(board.comm))"
    cells = [LOAD, CONSUMERS, PRODUCER, layout, "board.step = 2", "print('at', board.step)", leave]
    with jupyter.open(browser, cells) as notebook:
        output = notebook.run(0, 1, 2, 3)
        expect(position(output)).to_contain_text("step 0 of 10")
        expect(region(output, "Timeline")).to_have_count(0)
        notebook.run(4)
        expect(chips(output, "Channels")).to_have_text(["C0", "C1"])
        press(output, "Step")
        expect(chips(output, "Channels")).to_have_text(["C0", "C1", "C2"])
        expect(notebook.run(5)).to_contain_text("at 3")
        expect(notebook.run(6)).to_contain_text("open: False")
        press(output, "Step")
        expect(position(output)).to_contain_text("step 4 of 10")


def test_a_failure_steps_by_lines_and_a_model_has_its_queues_beside_its_lanes(jupyter, browser):
    race = """%%setup
import threading
count = 0
def add():
    global count
    count += 1
for name in "AB":
    threading.Thread(target=add, name=name).start()"""
    search = "adds_up = lambda: count == 2\n%explore --check adds_up"
    cells = [LOAD, CONSUMERS, PRODUCER, "run = %run_scheduler\nrun", "run.plot()"]
    cells += "%scheduler reset", race, search
    with jupyter.open(browser, cells, height=800) as notebook:
        model = notebook.run(0, 1, 2, 3)
        model.locator(".ips-root").evaluate("root => root.scrollIntoView()")
        for name in "Timeline", "Priority bands", "Channels":
            expect(region(model, name)).to_be_in_viewport(ratio=0.9)
        boxes = [region(model, name).bounding_box() for name in ("Timeline", "Channels")]
        assert boxes[0]["x"] + boxes[0]["width"] <= boxes[1]["x"]
        press(model, "Projector")
        assert model.locator(".ips-root").bounding_box()["width"] == 1280
        notebook.page.keyboard.press("Escape")

        picture = notebook.run(4).locator("img")
        expect(picture).to_have_css("filter", "none")
        notebook.command("apputils:change-theme", theme="JupyterLab Dark")
        expect(picture).not_to_have_css("filter", "none")
        notebook.command("apputils:change-theme", theme="JupyterLab Light")

        failure = notebook.run(5, 6, 7)
        now = failure.get_by_label("Line by line").locator("[aria-current]")
        failure.locator("p", has_text="Race:").get_by_role("link").first.click()
        expect(now).to_contain_text("reads count = 0writes count = 1")
        press(failure, "Back")
        expect(now).to_have_text("6 count += 1reads count = 0")
        expect(failure.locator(".ips-listing [aria-current]")).to_contain_text("count += 1A")


def test_a_cleared_live_run_pauses_and_why_says_when_there_is_no_kernel(jupyter, browser):
    state = "print(live.dashboard.player.state)"
    cells = [LOAD, ENDLESS, "live = %run_scheduler --live", state, "%run_scheduler --steps 3"]
    with jupyter.open(browser, cells, subshells=False) as notebook:
        expect(notebook.run(0, 1, 2).locator(".ips-status")).to_have_text("live")
        notebook.command("notebook:clear-all-cell-outputs")
        assert any("paused" in notebook.run(3).inner_text() for _ in range(50))
        paused = notebook.run(4)
        expect(position(paused)).to_contain_text("step 3 of 3")
        notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        click_lane(paused, lane=0, share=0.3)
        expect(paused.locator(".ips-why")).to_contain_text("For more, call run.why(")


@both_apps
def test_jupyter_keeps_its_keys_and_the_dashboard_fits_a_small_window(jupyter, browser, app):
    crowd = "%%tasklet T --count 40\nwork(1)\nprint('long enough\\nto be put\\nin a box')"
    cells = [LOAD, crowd, "%run_scheduler", "print('below')"]
    with jupyter.open(browser, cells, app, height=800) as notebook:
        output, keyboard = notebook.run(0, 1, 2), notebook.page.keyboard
        output.locator(".ips-root").evaluate("root => root.scrollIntoView()")
        expect(output.locator(".ips-controls")).to_be_in_viewport(ratio=0.98)
        expect(region(output, "Timeline")).to_be_in_viewport(ratio=1)
        region(output, "Queue depth").evaluate("panel => panel.scrollIntoView({block: 'center'})")
        expect(output.locator(".ips-controls")).to_be_in_viewport(ratio=0.98)

        press(output, "Step")
        keyboard.press("Enter")
        keyboard.press("ArrowRight")
        expect(position(output)).to_contain_text("step 3 of 40")
        output.get_by_label("Filter by name").press_sequentially("a d d")
        expect(region(output, "Timeline")).to_contain_text("No name matches")

        press(output, "Back")
        with notebook.page.expect_response(
            lambda response: response.request.method == "PUT" and "/contents/" in response.url
        ):
            keyboard.press("Control+s")
        assert "after 40 steps" in notebook.path.read_text()
        keyboard.press("Shift+Enter")
        expect(notebook.cell(2).locator(".jp-InputPrompt")).to_have_text("[4]:")
        keyboard.press("Shift+Enter")
        expect(notebook.cell(3).locator(".jp-OutputArea")).to_contain_text("below")


def test_a_dashboard_is_live_only_while_its_kernel_plays(jupyter, browser):
    busy = "import os, time\nwhile not os.path.exists('go'):\n    time.sleep(0.05)"
    with jupyter.open(browser, [LOAD, ENDLESS, "%run_scheduler --live", busy]) as notebook:
        live = notebook.run(0, 1, 2)
        status = live.locator(".ips-status")
        expect(status).to_have_text("live")
        notebook.page.evaluate(
            "() => { jupyterapp.shell.currentWidget.content.activeCellIndex = 3;"
            "jupyterapp.commands.execute('notebook:run-cell'); }"
        )
        expect(status).to_have_text("no answer")
        (jupyter.notebooks / "go").touch()
        expect(status).to_have_text("live")

        notebook.restart()
        expect(status).to_have_text("disconnected")
        expect(region(live, "This step")).to_contain_text("The kernel has gone")
        last = step_shown(live)
        press(live, "Restart")
        assert step_shown(live) == 0 < last
        live.get_by_label("Speed").select_option("100")
        press(live, "Play")
        expect(live.get_by_role("slider")).to_have_value(str(last))


def test_a_long_live_run_shows_its_latest_steps_and_all_of_them_at_a_pause(jupyter, browser):
    stuck = "%%tasklet stuck --count 2\nch.receive()"
    soon = "from ipysched.magics.live import player\nplayer.RECENT = 60"
    cells = [f"{LOAD}\n{soon}", stuck, ENDLESS, "%run_scheduler --live"]
    with jupyter.open(browser, cells) as notebook:
        live = notebook.run(0, 1, 2, 3)
        expect(region(live, "Timeline")).to_contain_text("These are the latest steps.")
        expect(chips(live, "Channels", "blocked")).to_have_text(["stuck0", "stuck1"])
        expect(region(live, "Statistics")).to_have_count(0)
        press(live, "Restart")
        expect(position(live)).to_contain_text("step 0 of")
        expect(region(live, "Statistics")).to_contain_text("stuck1")

        notebook.page.keyboard.press("End")
        press(live, "Play")
        expect(region(live, "Timeline")).to_contain_text("These are the latest steps.")
        back = """(button) => {
            button.click();
            return button.closest(".ips-controls").querySelector("b").textContent;
        }"""
        step = live.get_by_role("button", name="Back").evaluate(back)
        expect(region(live, "Statistics")).to_be_visible()
        expect(position(live)).to_contain_text(f"step {step} of")
        assert step_shown(live) == int(step) > 10


def test_a_button_joins_a_live_run_whose_output_outlives_a_reload(jupyter, browser):
    button = (
        "from ipywidgets import Button\nbutton = Button(description='Add')\n"
        "button.on_click(lambda _: spawn(lambda: print('pressed') or 1 / 0))\nbutton"
    )
    cells = [LOAD, ENDLESS, button, "run = %run_scheduler --live"]
    with jupyter.open(browser, cells) as notebook:
        live = notebook.run(0, 1, 2, 3)
        expect(live.locator(".ips-status")).to_have_text("live")
        expect(region(live, "Output")).to_have_count(0)
        notebook.reload()
        press(notebook.cell(2), "Add")
        expect(region(live, "Output")).to_contain_text("pressed")
        expect(region(live, "Output")).to_contain_text("ZeroDivisionError")
        expect(live.locator(".ips-status")).to_have_text("failed")
