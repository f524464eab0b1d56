"""A used kernel gives what a fresh one gives."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from support.kernel import Kernel

NOTEBOOK = [
    "%load_ext ipysched\nfrom ipysched import *\n%channel ch\n%mailbox news",
    "%%setup\ntotal = 0",
    "%%tasklet C --count 2\nglobal total\ntotal += ch.receive()\nprint(index, total)",
    "%%tasklet S\nfor job in 1, 2:\n    ch.send(job)\n    work(1)\n    news.send(job)",
    "%run_scheduler",
    "%%agent reader --priority 2\n@on(int, mailbox=news)\ndef read(self, n): print('read', n)",
    "%%tasklet late --at 5\nch.receive()",
    "%run_scheduler --until 1",
    "%run_scheduler --continue",
]


def outputs(kernel, cells, deleted=()):
    ran = kernel.run_all({f"cell {i}": code for i, code in enumerate(cells) if code}, deleted)
    return [(cell.stdout, cell.stderr, cell.text) for cell in ran]


@pytest.fixture(scope="module")
def fresh():
    with Kernel() as kernel:
        return outputs(kernel, NOTEBOOK)


def test_run_all_gives_what_a_fresh_kernel_gives(kernel, fresh):
    assert outputs(kernel, NOTEBOOK) == outputs(kernel, NOTEBOOK) == fresh


def test_run_all_leaves_out_what_later_cells_left_behind(kernel, fresh):
    outputs(kernel, [*NOTEBOOK, "spawn(print, 'left over');"])
    assert outputs(kernel, NOTEBOOK) == fresh


def test_run_all_keeps_what_its_first_cell_spawned(kernel):
    cells = ["%load_ext ipysched\nspawn(print, 'first');", "_ = %run_scheduler", "spawn(print);"]
    assert [outputs(kernel, cells)[1][0] for _ in range(2)] == ["first\n"] * 2


def test_a_run_in_the_first_cell_has_nothing_from_below(kernel):
    cells = ["%load_ext ipysched\n_ = %run_scheduler", "%%tasklet A\nprint('A')"]
    assert outputs(kernel, cells) == outputs(kernel, cells)


def test_run_all_takes_away_the_variables_of_a_setup_that_is_gone(kernel):
    outputs(kernel, NOTEBOOK[:5])
    outputs(kernel, [NOTEBOOK[0], None, *NOTEBOOK[2:4]])
    assert kernel.attempt(NOTEBOOK[4]).reply["ename"] == "NameError"


def test_run_all_hears_a_slow_browser(kernel, listing):
    outputs(kernel, NOTEBOOK)
    date, delay = datetime.now(UTC), timedelta(seconds=0.02)
    kernel.start(NOTEBOOK[0], "cell 0", date=date)
    time.sleep(delay.total_seconds())
    kernel.finish(kernel.start(NOTEBOOK[3], "cell 3", date=date + delay))
    assert listing() == ["%channel ch", "%mailbox news", "%%tasklet S"]


def test_running_the_cells_below_keeps_the_definitions_above(kernel, fresh):
    outputs(kernel, NOTEBOOK)
    assert outputs(kernel, [None] * 3 + NOTEBOOK[3:])[-1] == fresh[-1]


def test_cells_that_a_person_queues_behind_a_busy_one_are_no_run_all(kernel, listing):
    outputs(kernel, NOTEBOOK)
    defined = listing()
    kernel.start("import time; time.sleep(0.6)", "busy")
    for number in 0, 3, 4:
        time.sleep(0.15)
        cell = kernel.start(NOTEBOOK[number], f"cell {number}")
    kernel.finish(cell)
    assert listing() == defined


def test_with_no_signal_from_the_front_end_definitions_are_kept_and_shown(kernel, listing):
    for code in *NOTEBOOK, *NOTEBOOK[:5]:
        cell = kernel.run(code)
    assert "%%tasklet late --at 5" in cell.text
    assert kernel.value("Scheduler.current().last_run.definitions") == listing()


@pytest.mark.parametrize("other", ["%%agent late\npass", "%channel C1"])
def test_run_all_copes_with_a_name_that_is_used_again_after_a_reset(kernel, fresh, other):
    cells = [*NOTEBOOK, "%scheduler reset", other]
    outputs(kernel, cells)
    assert outputs(kernel, cells)[: len(fresh)] == fresh


def test_running_each_cell_twice_changes_nothing(kernel, fresh):
    for number, code in enumerate(NOTEBOOK[:-1]):
        for _ in range(2):
            cell = kernel.run(code, f"cell {number}")
            assert (cell.stdout, cell.stderr, cell.text) == fresh[number]


def test_running_a_defining_cell_again_upsets_neither_the_order_nor_a_pause(kernel, fresh):
    outputs(kernel, NOTEBOOK)
    for number in 0, 1, 2, 3, 5, 6:
        kernel.run(NOTEBOOK[7], "cell 7")
        kernel.run(NOTEBOOK[number], f"cell {number}")
        cell = kernel.run(NOTEBOOK[8], "cell 8")
        assert (cell.stdout, cell.stderr, cell.text) == fresh[8]


def test_an_edited_tasklet_keeps_its_place(kernel, run):
    for name in "AB":
        kernel.run(f"%%tasklet {name}\nprint('{name}')")
    kernel.run("%%tasklet A\nprint('new')")
    assert run() == "new\nB\n"


@pytest.mark.parametrize("heading", ["%%tasklet D", "%%tasklet A0", "%%agent A"])
def test_a_cell_that_is_edited_to_another_name_or_kind_takes_back_the_old(kernel, listing, heading):
    kernel.run("%%tasklet A --count 2\npass", "first")
    kernel.run("%%tasklet B\npass", "second")
    assert not kernel.attempt(f"{heading}\n)", "first").ok
    assert listing() == ["%%tasklet A --count 2", "%%tasklet B"]
    kernel.run(f"{heading}\npass", "first")
    assert listing() == [heading, "%%tasklet B"]


def test_a_cell_that_is_commented_out_takes_back_its_definition(kernel, listing):
    kernel.run("%%tasklet A\npass", "first")
    kernel.run("%%tasklet B\npass", "second")
    kernel.run("# %%tasklet A\n# pass", "first")
    assert listing() == ["%%tasklet B"]


def test_a_channel_that_becomes_plain_python_keeps_its_new_variable(kernel, listing):
    kernel.run("%channel ch\n%channel other", "first")
    kernel.run("%channel other\nch = Channel('mine')", "first")
    assert (listing(), kernel.value("ch.name")) == (["%channel other"], "mine")


def test_a_cell_inside_another_magic_is_still_that_cell(kernel, listing):
    for name in "AB":
        kernel.run(f"%%capture\n%%tasklet {name}\npass", "first")
    assert listing() == ["%%tasklet B"]


def test_a_copied_cell_says_what_it_replaces_and_gives_it_back_when_renamed(kernel, run):
    kernel.run("%%tasklet A\nprint('original')", "original")
    said = kernel.run("%%tasklet A\nprint('copy')", "copy").stdout
    assert "replaces the earlier `%%tasklet A`" in said
    assert run() == "copy\n"
    assert kernel.run("%%tasklet B\nprint('copy')", "copy").stdout == ""
    assert run() == "original\ncopy\n"


def test_a_hidden_definition_that_no_longer_fits_does_not_come_back(kernel, listing):
    kernel.run("%%tasklet A --count 2\npass", "original")
    kernel.run("%%tasklet A\npass", "copy")
    kernel.run("%%tasklet A1\npass", "other")
    kernel.run("%%tasklet B\npass", "copy")
    assert listing() == ["%%tasklet B", "%%tasklet A1"]


def test_running_the_first_cells_again_is_no_run_all(kernel, listing):
    outputs(kernel, NOTEBOOK)
    defined = listing()
    for number in 0, 1, 2, 3, 7:
        kernel.run(NOTEBOOK[number], f"cell {number}")
    assert listing() == defined


def test_going_back_to_an_early_run_includes_later_definitions(kernel):
    outputs(kernel, NOTEBOOK)
    assert "read 1" in kernel.run(NOTEBOOK[4], "cell 4").stdout
