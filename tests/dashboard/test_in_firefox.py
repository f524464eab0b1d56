"""The main path, in Firefox."""

import pytest
from dashboard.reading import LANE, RULER
from support.browser import IDLE
from support.firefox import firefox

pytestmark = pytest.mark.browser

CELLS = [
    "%load_ext ipysched\nfrom ipysched import *\n%channel ch",
    "%%tasklet C --count 3\nch.receive()",
    "%%tasklet S\nfor job in range(3):\n    ch.send(job)\n    work(0.5)",
    "%run_scheduler",
]
RIGHT = "\ue014"  # WebDriver's code for the arrow key
SESSION = "jupyterapp.shell.currentWidget.sessionContext"


def test_a_run_steps_plays_explains_and_outlasts_its_kernel(jupyter, tmp_path):
    with firefox(tmp_path) as browser:

        def shows(text):
            """Wait for a text, and return all that is visible."""
            browser.until(f"document.body.innerText.includes({text!r})")
            return browser.evaluate("document.body.innerText")

        def command(name):
            browser.evaluate(f"jupyterapp.commands.execute({name!r}).then(() => null)")

        browser.do("Navigate", url=jupyter.write(CELLS)[1])
        browser.until(f"({IDLE})()")
        command("notebook:run-all-cells")
        assert "Order: " not in shows("step 0 of 10")

        browser.evaluate("document.querySelector('.ips-root').scrollIntoView()")
        browser.click("[data-panel=timeline] canvas", y=(RULER + LANE) // 2)  # the third of four
        shows("at 1, when S sent on ch.")
        browser.click("[aria-keyshortcuts=Home]")
        browser.click("[aria-keyshortcuts=ArrowRight]")
        browser.press(RIGHT)
        shows("step 2 of 10")
        browser.press(" ")
        shows("step 10 of 10")

        command("docmanager:save")
        browser.evaluate(f"{SESSION}.restartKernel()")
        browser.do("Refresh")
        browser.until("document.body.textContent.includes('model not found')")
        assert "model not found" not in shows("Order: C0 C1 C2 S")
        assert browser.evaluate("document.querySelector('.jp-OutputArea img').clientWidth") > 500
        browser.evaluate(f"{SESSION}.shutdown()")
