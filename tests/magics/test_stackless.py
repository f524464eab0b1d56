"""Stackless code in ordinary cells."""

import pytest

PROGRAM = """\
import stackless
def greet(word):
    print(word)
    stackless.schedule()
stackless.tasklet(greet)('hello');
"""


def test_stackless_can_be_imported_while_the_extension_is_loaded(kernel):
    kernel.run("import stackless; del TaskletExit; TaskletExit")
    kernel.run("%unload_ext ipysched")
    assert kernel.attempt("import stackless").reply["ename"] == "ModuleNotFoundError"


def test_scheduler_shows_whichever_ran_last(kernel, run):
    kernel.run("%%tasklet native\npass")
    for _ in range(2):
        kernel.run(PROGRAM + "stackless.run()")
        assert "greet" in kernel.run("%scheduler").text
        run()
        assert "native" in kernel.run("%scheduler").text


def test_stackless_tasklets_join_the_next_run_only(kernel, run):
    kernel.run("%%tasklet native\nprint('native')")
    kernel.run(PROGRAM)
    assert run() == "native\nhello\n"
    assert run() == "native\n"


def test_reset_ends_stackless_tasklets_that_have_not_run(kernel, run):
    kernel.run(PROGRAM)
    kernel.run("%scheduler reset")
    assert run() == ""


FLAWED = """\
import stackless
def consume():
    try:
        while True: print(jobs.receive())
    finally: print('ended')
def produce():
    jobs.send(1)
    {}
jobs = stackless.channel()
stackless.tasklet(consume)(), stackless.tasklet(produce)(), stackless.tasklet(print)('third')
stackless.run()
"""
MENDED = FLAWED.format("").replace("while True: ", "")
FACTS = "(run := stackless.recent_run()).status, run.order, [*run.messages.via]"


@pytest.mark.parametrize("flaw", ["pass", "1 / 0"], ids=["left blocked", "raised"])
def test_a_mended_program_runs_alone_with_its_channels_named(kernel, flaw):
    alone = kernel.run(MENDED).stdout, kernel.value(FACTS)
    assert alone[1][0::2] == ("finished", ["jobs"])
    kernel.attempt(FLAWED.format(flaw).replace("jobs.send(1)", f"{flaw}; jobs.send(1)"))
    assert (kernel.run(MENDED).stdout, kernel.value(FACTS)) == alone


def test_a_program_can_go_on_over_several_cells(kernel):
    kernel.run(FLAWED.format(""))
    assert kernel.run("stackless.tasklet(produce)(); stackless.run()").stdout == "1\n"


@pytest.mark.parametrize("cells", [["%scheduler reset"], ["%load_ext ipysched", "pass"]])
def test_reset_and_run_all_end_a_program_that_is_blocked(kernel, cells):
    kernel.run(FLAWED.format(""))
    kernel.run_all({f"cell {i}": code for i, code in enumerate(cells)})
    assert kernel.value("jobs.balance, stackless.recent_run()") == (0, None)


RACY = """\
%%setup
import stackless
order = []
for number in 1, 2:
    stackless.tasklet(order.append)(number)
stackless.run()
assert order == [1, 2], order
"""


def test_a_program_that_runs_and_checks_itself_can_be_explored_and_replayed(kernel):
    kernel.run(RACY)
    assert "AssertionError: [2, 1]" in kernel.run("found = %explore\nfound").text
    assert kernel.value("found.failure.status") == "failed"
    assert "[2, 1]" in kernel.attempt("%run_scheduler --replay {found.failure.token}").error
    assert "Failed" in kernel.run("%scheduler").text
    kernel.run("%scheduler reset")
    refused = kernel.attempt("%run_scheduler --replay {found.failure.token}")
    assert "nothing is defined" in refused.error
