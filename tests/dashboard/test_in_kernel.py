"""What a run outputs, what playing does and what is kept alive, in a real kernel."""

import subprocess
import sys
from base64 import b64decode
from xml.etree import ElementTree

import nbformat
import pytest
from support.kernel import Kernel

from ipysched.views.notebook import WIDGET_VIEW

PRELUDE = """
%load_ext ipysched
import asyncio, gc
from ipysched import *
from ipysched.views import progress
from ipysched.views.dashboard import shelf
from ipysched.views.dashboard.widget import Dashboard
from ipysched.views.source import Source
from ipywidgets import Widget

async def reach(board, state):
    while board.dashboard.player.state != state:
        await asyncio.sleep(0.01)

def alive(kind):
    gc.collect()
    return sum(isinstance(each, kind) for each in gc.get_objects())
"""
TICKER = "%%tasklet ticker\nwhile True:\n    sleep(1)"


@pytest.fixture(scope="module")
def started():
    with Kernel() as kernel:
        kernel.run(PRELUDE)
        yield kernel


@pytest.fixture
def kernel(started):
    started.run("%scheduler reset")
    return started


@pytest.mark.parametrize("shown", ["run", "run.dashboard"])
def test_a_run_shows_as_a_widget_then_a_picture_then_its_summary(kernel, shown):
    kernel.run("%%setup\nspawn(work, 1, name='<i>&')")
    widget, picture, summary = kernel.run(f"run = %run_scheduler\n{shown}").shown
    assert WIDGET_VIEW in widget
    assert b64decode(picture["image/png"]).startswith(b"\x89PNG")
    assert summary["text/plain"] == kernel.value("repr(run)")
    assert ElementTree.fromstring(f"<p>{summary['text/html']}</p>")[0].text == summary["text/plain"]


@pytest.mark.parametrize("line", ["%run_scheduler --live", "run = %run_scheduler --live"])
def test_a_live_run_is_shown_once_and_its_picture_and_summary_follow_it(kernel, line):
    kernel.run(TICKER)
    cell = kernel.run(f"{line} --steps 3")
    assert [WIDGET_VIEW in bundle for bundle in cell.shown] == [True, False, False]
    kernel.wait_until(lambda: "after 3 steps" in str(cell.updates[-1:]))
    assert cell.updates[-2]["image/png"] != cell.shown[1]["image/png"]


def test_a_live_run_says_that_it_is_playing_until_it_is_paused(kernel):
    kernel.run(TICKER)
    kernel.run("live = %run_scheduler --live\nwhile not live.steps: await asyncio.sleep(0.01)")
    assert kernel.value("live.reason") == "it was still playing live"
    assert kernel.value("live.steps and live.pause() or live.reason").endswith("as asked")


def test_a_live_run_with_no_trace_keeps_its_headline_recent(kernel):
    kernel.run(TICKER)
    cell = kernel.run("%run_scheduler --live --no-trace --steps 3")
    kernel.wait_until(lambda: "after 3 steps" in str(cell.updates[-1:]))
    assert cell.stderr == ""


def test_a_live_run_answers_as_the_run_so_far_does(kernel):
    kernel.run(TICKER)
    kernel.run("run = %run_scheduler --steps 3")
    kernel.run("live = %run_scheduler --live --steps 3")
    kernel.run("await reach(live, 'paused')")
    assert kernel.value("str(live.why('ticker')), repr(live)") == kernel.value(
        "str(run.why('ticker')), repr(run)"
    )
    assert kernel.value("__import__('copy').deepcopy(live).order") == ["ticker"] * 3
    assert kernel.run("live").text == kernel.value("repr(run)")
    assert kernel.value("spawn(work, 1, name='late') and [*live.stats.index]") == ["ticker", "late"]


def test_a_run_with_no_trace_is_its_headline(kernel):
    kernel.run("%%tasklet T\nwork(1)")
    headline = "Finished at time 1 after 1 step."
    assert kernel.run("run = %run_scheduler --no-trace\nrun").shown == [
        {"text/plain": f"{headline}\nDefinitions: %%tasklet T"}
    ]
    assert kernel.run("run.dashboard").text == kernel.value("repr(run)")


def test_a_terminal_gets_text_and_builds_no_widget_or_picture():
    code = """
import sys
from IPython.terminal.interactiveshell import TerminalInteractiveShell
shell = TerminalInteractiveShell.instance(simple_prompt=True)
for cell in "%load_ext ipysched", "%%tasklet T\\npass", "%run_scheduler", "%run_scheduler --live":
    shell.run_cell(cell).raise_error()
print([name for name in ("anywidget", "ipywidgets", "matplotlib") if name in sys.modules])
"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert output.count("Finished at time 0 after 1 step.") == 2
    assert output.endswith("[]\n")


def test_the_step_of_a_dashboard_and_its_panels_is_one_and_stays_within_the_run(kernel):
    kernel.run(TICKER)
    kernel.run("run = %run_scheduler --steps 9\nboard = run.dashboard\nseen = [board.bands.step]")
    kernel.run("for board.timeline.step in 3, 99, -2, -99: seen.append(board.bands.step)")
    assert kernel.value("seen") == [9, 3, 9, 8, 0]
    assert kernel.value("[isinstance(board.bands, Widget), board is run.dashboard]") == [True, True]
    assert "the panels are controls, " in kernel.attempt("board.panel('band')").error


@pytest.mark.parametrize("bound", ["--steps 7", "--until 5.5", "--steps 0"])
def test_playing_stops_where_asked_with_the_trace_of_an_ordinary_run(kernel, bound):
    kernel.run(TICKER)
    kernel.run(f"run = %run_scheduler {bound}")
    kernel.run(f"board = %run_scheduler --live {bound}\nboard.dashboard.speed = 100")
    kernel.run("await reach(board, 'paused')")
    assert kernel.value("board.events.equals(run.events)")
    assert kernel.value("board.dashboard.step") == kernel.value("run.steps")


def test_a_live_model_that_has_run_dry_goes_on_when_a_cell_sends(kernel):
    kernel.run("%channel jobs --preference sender")
    kernel.run("%%tasklet server\nfor job in jobs:\n    print('serving', job)")
    cell = kernel.run("board = %run_scheduler --live")
    kernel.run("await reach(board, 'waiting')\njobs.send(7)")
    kernel.wait_until(lambda: cell.stdout.endswith("\n"))
    assert cell.stdout == "serving 7\n"


def test_a_live_daemon_serves_what_a_cell_sends(kernel):
    kernel.run("%channel jobs --capacity 1")
    kernel.run("%%tasklet server --daemon\nfor job in jobs:\n    work(1)\n    print('served', job)")
    cell = kernel.run("board = %run_scheduler --live")
    for job in 7, 8:
        kernel.run(f"await reach(board, 'waiting')\njobs.send({job})")
        kernel.wait_until(lambda job=job: cell.stdout.endswith(f"{job}\n"))
    assert cell.stdout == "served 7\nserved 8\n"


def test_the_stop_button_pauses_a_live_run(kernel):
    kernel.run(TICKER)
    cell = kernel.run("board = %run_scheduler --live")
    kernel.wait_until(lambda: "still playing" in str(cell.updates[-1:]))
    kernel.interrupt()
    kernel.wait_until(lambda: "as asked" in str(cell.updates[-1:]))
    assert kernel.value("board.dashboard.player.state") == "paused"


def test_steps_that_a_button_adds_reach_the_picture_and_the_summary(kernel):
    kernel.run(TICKER)
    cell = kernel.run("run = %run_scheduler --steps 3\nrun.dashboard")
    kernel.run("run.dashboard.player.press('step')")
    kernel.wait_until(lambda: "after 4 steps" in str(cell.updates[-1:]))
    assert cell.updates[-2]["image/png"] != cell.shown[1]["image/png"]


def test_an_exception_while_playing_ends_it_and_is_printed_in_its_cell(kernel):
    kernel.run("%%tasklet faulty\nsleep(1)\n1 / 0")
    cell = kernel.run("board = %run_scheduler --live")
    kernel.wait_until(lambda: "ZeroDivisionError" in cell.stderr and "faulty" in cell.stderr)
    assert "1 / 0" in cell.stderr
    assert kernel.value("[board.status, board.dashboard.player.state]") == ["failed", "over"]


def test_a_button_heard_on_another_thread_steps_and_prints_in_its_own_cell(kernel):
    kernel.run("%%tasklet T\nwhile True:\n    print('tick', now())\n    sleep(1)")
    cell = kernel.run("run = %run_scheduler --steps 1\nboard = run.dashboard")
    kernel.run("await asyncio.to_thread(board.answer, board, {'do': 'step'}, [])")
    kernel.wait_until(lambda: cell.stdout.count("\n") == 2)
    assert (cell.stdout, kernel.value("board.step")) == ("tick 0.0\ntick 1.0\n", 2)


def test_playing_pauses_a_model_that_prints_for_ever(kernel):
    kernel.run("%%tasklet noisy\nwhile True:\n    print('x' * 99)")
    cell = kernel.run("board = %run_scheduler --live")
    kernel.run("await reach(board, 'paused')")
    kernel.wait_until(lambda: "Paused after 200,000 characters" in cell.stderr)
    assert kernel.value("board.status") == "paused"


@pytest.mark.parametrize("later", ["--steps 5", "--continue --steps 2"])
def test_an_older_dashboard_keeps_its_run_and_cannot_move_a_later_one(kernel, later):
    kernel.run(TICKER)
    kernel.run("run = %run_scheduler --steps 3\nboard = run.dashboard")
    kernel.run(f"later = %run_scheduler {later}\nboard.player.step()")
    assert kernel.value("[board.run.steps, Scheduler.current().engine.steps]") == [3, 5]


def test_progress_shows_only_in_a_long_run_and_changes_nothing(kernel):
    kernel.run("%%tasklet T\nwhile not done():\n    schedule()")
    assert kernel.run("done = lambda: True\nrun = %run_scheduler").shown == []
    # This model goes on until a bar has been made, however long that takes.
    cell = kernel.run(
        "from tqdm.notebook import tqdm\nfrom time import sleep as nap\n"
        "done = lambda: nap(0.01) or len(tqdm._instances)\n"
        "progress.DELAY = 0.05\nrun = %run_scheduler --clock wall\nprogress.DELAY = 2"
    )
    assert ([[*bundle] for bundle in cell.shown], cell.updates) == ([[WIDGET_VIEW]], [{}])
    assert (cell.stdout, cell.stderr, kernel.value("run.status")) == ("", "", "finished")


def test_strict_nbval_passes_whether_or_not_progress_was_shown(tmp_path):
    new = nbformat.v4
    slow = "%%tasklet T\nsleep(0.5)"
    cells = [
        new.new_code_cell(f"{PRELUDE}\nprogress.DELAY = 0"),
        new.new_code_cell(slow),
        new.new_code_cell("run = %run_scheduler --clock wall"),
    ]
    for count, cell in enumerate(cells, 1):
        cell.execution_count = count
    nbformat.write(new.new_notebook(cells=cells), tmp_path / "slow.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "slow.ipynb"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "3 passed" in result.stdout, result.stdout


def test_running_a_cell_again_closes_the_dashboard_that_it_showed(kernel):
    kernel.run(TICKER)
    ids = [
        kernel.run("%run_scheduler --steps 3", cell_id=cell).shown[0][WIDGET_VIEW]["model_id"]
        for cell in "aba"
    ]
    kernel.run("open_ids = [board.model_id for board in shelf._shelf]")
    assert [each in kernel.value("open_ids") for each in ids] == [False, True, True]


def test_restarts_with_the_dashboard_shown_keep_nothing_more_alive(kernel):
    kernel.run(TICKER)
    kernel.run(
        """
from greenlet import greenlet
def restarts(count):
    for _ in range(count):
        run = %run_scheduler --steps 3
        display(run.dashboard, run.dashboard.bands)
    return alive(Widget), alive(Run), alive(greenlet), alive(type)
"""
    )
    assert kernel.value("restarts(45)") == kernel.value("restarts(30)")


def test_a_cell_that_makes_many_dashboards_costs_other_cells_none(kernel):
    kernel.run(TICKER)
    kernel.run("run = %run_scheduler --steps 3\nboard = run.dashboard", cell_id="quiet")
    kernel.run("many = [Dashboard(Source(run)) for _ in range(50)]", cell_id="busy")
    still_open = "[bool(each.comm) for each in (board, many[0], many[-1])]"
    assert kernel.value(still_open) == [True, False, True]
