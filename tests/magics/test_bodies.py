"""A cell as the body of a function."""

import subprocess
import sys

import pytest
from support.kernel import needs_ipython_8


def test_copies_have_their_own_variables_and_imports_reach_comprehensions(kernel, run):
    kernel.run(
        "%%tasklet T --count 2\nimport math\nfor i in range(index, 4, 2):\n"
        "    schedule()\n    print(index, [math.factorial(i) for _ in 'x'])"
    )
    assert run().splitlines() == ["0 [1]", "1 [1]", "0 [2]", "1 [6]"]
    assert (
        kernel.value("[name in globals() for name in ('i', 'math', 'index', 'T')]") == [False] * 4
    )


@pytest.mark.parametrize("line", ["count += 1", "count = count + 1"])
def test_assigning_to_a_shared_variable_asks_for_global(kernel, run, line):
    kernel.run("%%setup\ncount = 0")
    kernel.run(f"%%tasklet T --count 3\n{line}")
    error = kernel.attempt("%run_scheduler").error
    assert "`global count`" in error
    assert f"----> 2 {line}" in error
    kernel.run(f"%%tasklet T --count 3\nglobal count\n{line}")
    run(), run()
    assert kernel.value("count") == 3


def test_a_single_tasklet_is_copy_0_unless_the_notebook_has_an_index(kernel, run):
    kernel.run("%%tasklet T\nprint(index)")
    assert run() == "0\n"
    kernel.run("index = 'mine'")
    assert run() == "mine\n"


@needs_ipython_8
def test_a_traceback_shows_the_cell_line_and_tasklet_and_no_scheduler_frame(kernel):
    defined = kernel.run("%%tasklet T --count 2  # two\nsleep(1)\n1/0\nprint('never')")
    cell = kernel.attempt("%run_scheduler")
    assert cell.reply["ename"] == "ZeroDivisionError"
    assert f"Cell In[{defined.reply['execution_count']}], line 3, in T" in cell.error
    assert "2 sleep(1)\n----> 3 1/0\n" in cell.error
    assert "Raised in tasklet 'T0', at time 1." in cell.error
    assert "ipysched/" not in cell.error
    assert kernel.value("Scheduler.current().last_run.status") == "failed"


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("\n\n%%tasklet T\n\n1/0", 5),
        ("%%tasklet T\r\nx = 1\r\n1/0\r\n", 3),
        ("%%tasklet T\n\n    x = 1\n    1/0", 4),
        ("%%tasklet T\n\nx = %pwd\n1/0", 4),
        ("%%tasklet T\ntry:\n    1/0\nfinally:\n    x = 1", 3),
        ("%%setup\nx = 1\n1/0", 3),
        ("%%agent a\ndef on_start(self):\n    1/0", 3),
        ("%%agent a\nx = 1\ny = 1/0", 3),
    ],
)
def test_lines_are_numbered_as_in_the_editor(kernel, code, line):
    kernel.run(code)
    error = kernel.attempt("%run_scheduler").error
    arrow = [text for text in error.splitlines() if text.startswith("---->")][-1]
    assert arrow.split()[1] == str(line)
    assert arrow.endswith("1/0")


def test_debug_opens_at_the_failing_line_with_the_tasklets_variables(kernel):
    kernel.run("%%tasklet T\nsecret = 6 * 7\n1/0")
    kernel.attempt("%run_scheduler")
    cell = kernel.start("%debug", allow_stdin=True)
    for command in "p secret", "where", "quit":
        kernel.client.get_stdin_msg(timeout=60)
        kernel.client.input(command)
    said = kernel.finish(cell).stdout
    assert "(3)" in said.splitlines()[0]
    assert "42" in said.splitlines()
    assert "ipysched/" not in said


def test_a_function_in_a_body_has_its_source(kernel, run):
    kernel.run("%%tasklet T\nimport inspect\ndef f():\n    return 1\nprint(inspect.getsource(f))")
    assert run() == "def f():\n    return 1\n\n"


def test_a_body_may_return_and_may_be_only_a_comment(kernel, run):
    kernel.run("%%tasklet A\nprint('a')\nreturn\nprint('never')")
    kernel.run("%%tasklet B\n# to do")
    kernel.run("%%agent c\n# to do")
    assert run() == "a\n"
    assert kernel.value("run.order") == ["A", "B"]


def test_a_blocked_end_names_each_tasklet_channel_cell_and_line(kernel, run):
    kernel.run("%channel a b")
    kernel.run("%%tasklet A --priority 1\nwork(1)\na.receive()")
    kernel.run("%%tasklet B\nb.receive()")
    kernel.run("%%agent idle\npass")
    run()
    assert kernel.value("run.status") == "blocked"
    reason = kernel.value("run.reason")
    assert 'cell "%%tasklet A", line 3' in reason
    assert 'cell "%%tasklet B", line 2' in reason
    assert "idle" not in reason


def test_a_tasklet_that_has_not_run_is_placed_in_its_own_cell(kernel, run):
    kernel.run("%%tasklet T\npass")
    run("--steps 0")
    kernel.run("from ipysched.trace.places import describe_place")
    places = kernel.value("describe_place(run.history.place_of(0))")
    assert places == 'cell "%%tasklet T", line 1'


def test_a_sleep_that_was_imported_in_an_earlier_cell_is_on_the_virtual_clock(kernel):
    kernel.run("from time import sleep as nap")
    kernel.run("%%tasklet T\nnap(3600)")
    assert "Finished at time 3600" in kernel.run("%run_scheduler").text.replace(",", "")


SCRIPT = """\
'''A script, pasted as it is.'''
from __future__ import annotations
counter: int = 0
def bump(by: Undefined) -> None:
    global counter
    counter += by
if __name__ == "__main__":
    bump(2)
    print(counter, bump.__annotations__)
"""


def test_a_pasted_script_runs_as_python_runs_it(kernel, run):
    kernel.run("counter = 100")
    kernel.run(f"%%tasklet T\n{SCRIPT}")
    assert run() == run() == subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
