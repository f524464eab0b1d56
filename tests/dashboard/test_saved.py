"""A result outlasts its kernel: the reader sees the picture and the summary, and no error."""

import subprocess
import sys

import nbformat
import pytest
from dashboard.reading import position, press
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

CELLS = [
    "%load_ext ipysched\nfrom ipysched import *\nfrom ipysched.views import progress",
    "%%tasklet ticker\nwhile True:\n    print('<b>')\n    work(1)\n    schedule()",
    "%run_scheduler --steps 3",
    "progress.DELAY = 0\ncompare(lambda size: spawn(work, size), size=[1, 2], seeds=2)",
    "live = %run_scheduler --live --steps 5",
]
SUMMARIES = {2: "after 3 steps", 3: "2 variants, 2 seeds", 4: "after 5 steps"}


def shows_still(cell, summary):
    expect(cell.locator(".jp-OutputArea img:visible")).to_have_count(1)
    expect(cell.locator(".jp-OutputArea pre:visible", has_text=summary)).to_have_count(1)
    for unwanted in "Error", "widget", "display:none", "kernel":
        assert unwanted not in cell.locator(".jp-OutputArea").inner_text()


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_a_notebook_that_is_reopened_with_a_new_kernel_shows_every_result(jupyter, browser, app):
    with jupyter.open(browser, CELLS, app, height=4000) as notebook:
        live = notebook.run(*range(len(CELLS)))
        expect(position(live)).to_contain_text("step 5 of 5")
        expect(live.locator(".ipysched-summary")).to_contain_text("after 5 steps")
        # While a dashboard works, it stands in for the other two.
        for index in 2, 4:
            expect(position(notebook.cell(index))).to_be_visible()
            expect(
                notebook.cell(index).locator("img, .ipysched-summary").filter(visible=True)
            ).to_have_count(0)

        notebook.restart()
        press(live, "Back")
        expect(position(live)).to_contain_text("step 4 of 5")

        notebook.reload()
        expect(notebook.cell(2).get_by_text("model not found")).to_be_attached()
        for index, summary in SUMMARIES.items():
            shows_still(notebook.cell(index), summary)

        # Somebody else's notebook is not trusted, so its widgets and styles are dropped.
        notebook.path.write_text(notebook.path.read_text().replace("ticker\\n", "ticker \\n"))
        notebook.page.reload()
        notebook.wait()
        for index, summary in SUMMARIES.items():
            shows_still(notebook.cell(index), summary)
        expect(notebook.page.locator(".jp-OutputArea style")).to_have_count(0)


def test_nbconvert_gives_a_page_that_shows_every_result_offline(browser, tmp_path):
    long = "%%tasklet ticker\nwhile True:\n    sleep(1)"
    sources = [*CELLS, long, "%run_scheduler --steps 40000"]
    cells = [*map(nbformat.v4.new_code_cell, sources)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "a.ipynb")
    command = [sys.executable, "-m", "nbconvert", "--execute", "--to", "html", "a.ipynb"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "a.html").as_uri())
        for index, summary in (SUMMARIES | {4: "Paused at", 6: "after 40,000 steps"}).items():
            shows_still(page.locator(".jp-CodeCell").nth(index), summary)
