"""Models that never end leave the kernel and the definitions alive."""

import pytest
from support.kernel import needs_ipython_8

SMALL = "--limit steps=2000,printed=2000,tasklets=2000"


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("%%tasklet T\nwhile True: schedule()", "2,000 steps"),
        ("%%tasklet T\nwhile True: print('again')", "2,000 characters"),
        ("%%tasklet T\ndef again(): spawn(again)\nagain()", "2,000 steps"),
        (
            "%%agent T\ndef on_start(self): self.mailbox.send(1, period=1)\n"
            "@on(int)\ndef tick(self, _): pass",
            "2,000 steps",
        ),
    ],
    ids=["yields", "prints", "spawns a successor", "periodic timer"],
)
def test_an_endless_model_pauses_with_the_reason_and_can_go_on(kernel, run, cell, reason):
    kernel.run(cell)
    for options in SMALL, "--continue":
        run(options)
        assert kernel.value("run.status") == "paused"
        assert reason in kernel.value("run.reason")


def test_there_is_a_budget_by_default_and_none_with_steps(kernel, run):
    kernel.run("%%tasklet T\nwhile True: schedule()")
    run("--no-trace")
    assert kernel.value("run.status, run.steps") == ("paused", 1_000_000)
    run("--continue --steps 1000001")
    assert kernel.value("run.steps") == 2_000_001
    run("--continue --limit steps=5")
    assert kernel.value("run.steps") == 2_000_006


@needs_ipython_8
def test_spawning_for_ever_fails_and_says_how_to_raise_the_limit(kernel, listing):
    kernel.run("%%tasklet T\nwhile True: spawn(sleep, 1)")
    cell = kernel.attempt(f"%run_scheduler {SMALL}")
    assert cell.reply["ename"] == "LimitExceeded"
    assert "--limit tasklets=" in cell.error
    assert listing() == ["%%tasklet T"]


def test_an_interrupt_pauses_a_busy_loop_and_continue_resumes_it(kernel, run):
    kernel.run("spinning = True")
    kernel.run("%%tasklet T\nprint('in', flush=True)\nwhile spinning: pass\nprint('out')")
    cell = kernel.start("run = %run_scheduler")
    kernel.wait_until(lambda: cell.stdout)
    kernel.interrupt()
    assert kernel.finish(cell).ok
    assert kernel.value("run.status, run.reason") == ("paused", "interrupted")
    kernel.run("spinning = False")
    assert run("--continue") == "out\n"
    assert kernel.value("run.status, run.order") == ("finished", ["T"])


def test_while_true_pass_can_be_interrupted_continued_and_replaced(kernel, run):
    kernel.run("%%tasklet T\nprint('in', flush=True)\nwhile True: pass")
    cell = kernel.start("run = %run_scheduler")
    kernel.wait_until(lambda: cell.stdout)
    kernel.interrupt()
    assert kernel.finish(cell).ok
    kernel.run("%%tasklet T\nprint('mended')")
    assert run() == "mended\n"


def test_a_tasklet_that_swallows_its_end_is_reported_at_the_next_run(kernel, run):
    kernel.run("%%tasklet T\nwhile True:\n    try: sleep(1)\n    except: pass")
    run("--until 1")
    kernel.run("%%tasklet T\nprint('mended')")
    cell = kernel.run("run = %run_scheduler")
    assert "T would not end" in cell.stderr
    assert cell.stdout == "mended\n"


@pytest.mark.parametrize(
    ("body", "error"),
    [("import sys; sys.exit(3)", "SystemExit"), ("def f(): f()\nf()", "Recursion")],
)
def test_exit_and_endless_recursion_fail_only_the_cell(kernel, listing, body, error):
    kernel.run(f"%%tasklet T\n{body}")
    assert error in kernel.attempt("%run_scheduler").reply["ename"]
    assert listing() == ["%%tasklet T"]
