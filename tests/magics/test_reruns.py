"""A used kernel gives what a fresh one gives."""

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


def outputs(kernel, cells, ids=True):
    ran = [kernel.run(code, f"cell {i}" if ids else None) for i, code in enumerate(cells)]
    return [(cell.stdout, cell.stderr, cell.text) for cell in ran]


@pytest.fixture(scope="module")
def fresh():
    with Kernel() as kernel:
        return outputs(kernel, NOTEBOOK)


@pytest.mark.parametrize("ids", [True, False], ids=["with cell ids", "without"])
def test_run_all_gives_what_a_fresh_kernel_gives(kernel, fresh, ids):
    assert outputs(kernel, NOTEBOOK, ids) == outputs(kernel, NOTEBOOK, ids) == fresh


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


def test_a_scratch_cell_that_is_reused_for_something_else_loses_nothing(kernel, listing):
    for code in "%channel ch", "ch.balance", "%%tasklet A\npass", "_ = %run_scheduler":
        kernel.run(code, "scratch")
    assert listing() == ["%channel ch", "%%tasklet A"]


def test_renaming_a_copied_cell_leaves_the_original(kernel, listing):
    kernel.run("%%tasklet A\npass", "original")
    kernel.run("%%tasklet A\npass", "copy")
    kernel.run("%%tasklet B\npass", "copy")
    assert listing() == ["%%tasklet A", "%%tasklet B"]


def test_running_the_first_cells_again_is_no_run_all(kernel, listing):
    outputs(kernel, NOTEBOOK)
    defined = listing()
    outputs(kernel, NOTEBOOK[:4])
    kernel.run(NOTEBOOK[7], "cell 7")
    assert listing() == defined


def test_going_back_to_an_early_run_includes_later_definitions(kernel):
    outputs(kernel, NOTEBOOK)
    assert "read 1" in kernel.run(NOTEBOOK[4], "cell 4").stdout
