"""The stop button."""

import time

import pytest

STARTED = "print('in', flush=True)\n"
SLEEPER = f"%%tasklet T\nimport select\n{STARTED}while going: select.select([], [], [], 0.05)"


def stopped(kernel, *codes, presses=1):
    """Send cells together, and press stop once the first has printed."""
    kernel.run("going, later = True, []")
    cells = kernel.start_all({f"cell {i}": code for i, code in enumerate(codes)})
    kernel.wait_until(lambda: cells[0].stdout or cells[0].stderr)
    for _ in range(presses):
        time.sleep(0.1)
        kernel.interrupt()
    finished = [*map(kernel.finish, cells)]
    while kernel.attempt("pass").reply["status"] == "aborted":
        pass  # ipykernel 6 also cancels what arrives just after an error
    return finished


def test_stop_keeps_the_run_and_cancels_all_that_is_queued(kernel, run):
    kernel.run(SLEEPER)
    first, second = stopped(kernel, "run = %run_scheduler\nlater.append(1)", "later.append(2)")
    assert "cancelled" in first.error and "--continue" in first.error
    assert "Traceback" not in first.error
    assert second.reply["status"] == "aborted"
    assert kernel.value("later, run.status, run.reason") == ([], "paused", "interrupted")
    kernel.run("going = False")
    run("--continue")
    assert kernel.value("run.status") == "finished"


def test_stop_shows_a_run_that_is_not_assigned_and_ends_a_loop_of_runs(kernel):
    kernel.run(SLEEPER)
    (cell,) = stopped(kernel, "for _ in range(9):\n    %run_scheduler")
    assert cell.stdout == "in\n"
    assert "interrupted" in cell.text


def test_two_presses_stop_a_tasklet_that_is_stuck_in_a_library(kernel, listing):
    kernel.run("import queue\nfrom ipysched import unsimulated")
    kernel.run(f"%%tasklet T\n{STARTED}with unsimulated(): queue.SimpleQueue().get()")
    first, second = stopped(kernel, "run = %run_scheduler", "later.append(2)", presses=2)
    assert "SimpleQueue().get()" in first.error
    assert (second.reply["status"], kernel.value("going")) == ("aborted", True)
    assert listing() == ["%%tasklet T"]


def test_stop_cancels_the_queue_behind_a_scheduler_that_is_run_by_hand(kernel):
    kernel.run(f"def spin():\n    {STARTED}    while True: pass")
    by_hand = "with Scheduler() as mine:\n    spawn(spin)\n    run = mine.run()"
    first, second = stopped(kernel, by_hand, "later.append(2)")
    assert "cancelled" in first.error
    assert (second.reply["status"], kernel.value("run.status")) == ("aborted", "paused")


@pytest.mark.parametrize("magic", ["%explore", "%compare policy=strict,fifo"])
def test_stop_keeps_an_experiment_and_cancels_the_queue(kernel, magic):
    kernel.run("import sys")
    kernel.run(SLEEPER.replace("flush=True", "file=sys.stderr, flush=True"))
    first, second = stopped(kernel, f"result = {magic}", "later.append(2)")
    assert "cancelled" in first.error
    assert (second.reply["status"], kernel.value("result.interrupted")) == ("aborted", True)


@pytest.mark.parametrize("step", ["pass", "schedule()", "sleep(1)"])
def test_stop_names_the_endless_tasklet_and_its_line(kernel, step):
    kernel.run("%%tasklet bystander\nsleep(1e12)")
    kernel.run(f"%%tasklet T\n{STARTED}while True: {step}")
    (cell,) = stopped(kernel, "run = %run_scheduler")
    assert f'in cell "%%tasklet T", line 3: while True: {step}' in cell.error
    assert "bystander" not in cell.error


def test_stop_fails_the_cell_in_vs_code_which_keeps_its_own_queue(kernel):
    kernel.run(f"%%tasklet T\n{STARTED}while True: pass")
    cell = kernel.start("run = %run_scheduler\nprint('went on')", "vscode-notebook-cell:/a#W0")
    kernel.wait_until(lambda: cell.stdout)
    kernel.interrupt()
    assert not kernel.finish(cell).ok and "went on" not in cell.stdout
