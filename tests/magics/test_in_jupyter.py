"""Edits, Run All and the stop button, in JupyterLab and Notebook themselves."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

LOAD = "%load_ext ipysched\nfrom ipysched import *"
RUN = "run = %run_scheduler\nprint('ran', *run.order, '.')"

both_apps = pytest.mark.parametrize("app", ["lab", "notebook"])


def on_cell(notebook, index, *commands, text=None):
    notebook.page.evaluate(
        """([index, text]) => {
            const cells = jupyterapp.shell.currentWidget.content;
            cells.activeCellIndex = index;
            if (text) cells.activeCell.model.sharedModel.setSource(text);
        }""",
        [index, text],
    )
    for command in commands:
        notebook.command(f"notebook:{command}")


def expect_runs(notebook, *orders):
    shown = notebook.page.locator(".jp-OutputArea-output", has_text=re.compile("^ran "))
    expect(shown).to_have_text([f"ran {order} ." for order in orders])


@both_apps
def test_runs_follow_the_cells_as_they_are_edited(jupyter, browser, app):
    a, b, c, d = (f"%%tasklet {name}\npass" for name in "ABCD")
    with jupyter.open(browser, [LOAD, a, b, c, RUN, d, RUN], app) as notebook:
        for _ in range(2):
            notebook.command("notebook:run-all-cells")
            expect_runs(notebook, "A B C", "A B C D")

        on_cell(notebook, 1, text="%%tasklet Z\npass")
        notebook.run(0, 1, 4)
        expect_runs(notebook, "Z B C D", "A B C D")

        on_cell(notebook, 1, "cut-cell", "paste-cell-below", "run-all-cells")
        expect_runs(notebook, "B Z C", "B Z C D")

        on_cell(notebook, 3, "run-all-below")
        expect_runs(notebook, "B Z C D", "B Z C D")

        on_cell(notebook, 1, "change-cell-to-raw", "run-all-cells")
        expect_runs(notebook, "Z C", "Z C D")

        on_cell(notebook, 2, "delete-cell")
        on_cell(notebook, 5, "run-cell")
        expect_runs(notebook, "Z C", "C D")


@both_apps
def test_the_stop_button_keeps_the_run_and_cancels_the_cells_below(jupyter, browser, app):
    sleeper = "%%tasklet T\nprint('started', flush=True)\nwhile True: sum(range(10**6))"
    cells = [LOAD, sleeper, "run = %run_scheduler", "print('it is', run.status)"]
    with jupyter.open(browser, cells, app) as notebook:
        notebook.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        output = notebook.cell(2).locator(".jp-OutputArea")
        expect(output).to_contain_text("started")
        notebook.page.locator("[data-command='notebook:interrupt-kernel']").first.click()
        expect(output).to_contain_text("What was queued is cancelled")
        notebook.wait()
        expect(notebook.cell(3).locator(".jp-InputPrompt")).to_have_text("[ ]:")
        expect(notebook.run(3)).to_contain_text("it is paused")


def test_shift_enter_follows_a_move_and_a_run_tells_of_an_undo_or_a_split(jupyter, browser):
    a, b = (f"%%tasklet {name}\nwork({time})" for name, time in ["A1", "B2"])
    with jupyter.open(browser, [LOAD, a, b, RUN]) as notebook:
        notebook.run(0, 1, 2, 3)
        on_cell(notebook, 2, "move-cell-up")
        expect(notebook.run(0, 1, 2, 3)).to_have_text("ran B A .")

        on_cell(notebook, 1, "delete-cell", "undo-cell-action")
        expect(notebook.run(3)).to_contain_text("This run is without `%%tasklet B`")
        notebook.run(1, 3)

        on_cell(notebook, 1, "insert-cell-below")
        on_cell(notebook, 1, "merge-cell-below")
        on_cell(notebook, 1, text="%%tasklet Z\nwork(2)")
        # Some versions of JupyterLab keep the cell's id.
        either = r"ran A Z \.|the new `%%tasklet Z`, and still `%%tasklet B`"
        expect(notebook.run(1, 3)).to_contain_text(re.compile(either))
