"""Shift+Enter from the top gives what a new kernel gives, or the run says why it may not."""

import itertools
import random
import uuid

import pytest

LOAD = "%load_ext ipysched\nfrom ipysched import *"
RUN = "run = %run_scheduler --no-trace"
# What each puts in a request, given a cell's id and the ids of deleted cells.
FRONT_ENDS = {
    "lab": lambda cell, deleted: {"cellId": cell, "deletedCells": deleted},
    "vscode": lambda cell, deleted: {"cellId": f"vscode-notebook-cell:/a.ipynb#{cell}"},
    "colab": lambda cell, deleted: {"colab": {"cell_id": cell}},
}


def tasklet(name, word=None):
    return f"%%tasklet {name}\nprint('{word or name}')"


class Page:
    """A notebook in a front end. `cells` holds a list of an id and a text for each."""

    def __init__(self, kernel, *texts, front_end="lab"):
        self.kernel, self.front_end, self.numbers = kernel, front_end, itertools.count()
        self.cells = [[self.new_id(), text] for text in (LOAD, *texts)]
        self.deleted, self.undoable = [], []

    def new_id(self):
        return f"cell{next(self.numbers)}"

    def run(self, index, text=None):
        cell = self.cells[index]
        cell[1] = text or cell[1]
        metadata, self.deleted = FRONT_ENDS[self.front_end](cell[0], self.deleted), []
        sent = self.kernel.start(cell[1], metadata=metadata)
        assert self.kernel.finish(sent).ok, sent.error
        if self.front_end == "vscode":  # it asks for the variables after each cell
            self.kernel.run("pass")
        return sent

    def go_through(self):
        """Run each cell once the one before has ended. Return what those with a run gave."""
        ran = [self.run(index) for index in range(len(self.cells))]
        return [cell for cell, (_, text) in zip(ran, self.cells, strict=True) if text == RUN]

    def insert(self, index, text):
        self.cells.insert(index, [self.new_id(), text])

    def move(self, index, to):
        self.cells.insert(to, self.cells.pop(index))

    def delete(self, index):
        self.undoable.append((index, self.cells.pop(index)))
        self.deleted.append(self.undoable[-1][1][0])

    def undo(self):
        self.cells.insert(*self.undoable.pop())

    def split(self, index):
        """Split at the end. The code is then in a new cell, and no deletion is reported."""
        self.cells[index][0] = self.new_id()
        self.insert(index + 1, "# the rest")

    def merge(self, index):
        """Merge with an empty cell, which has the same effect on the id."""
        self.cells[index][0] = self.new_id()

    def reload(self):
        self.deleted, self.kernel.client.session.session = [], str(uuid.uuid4())


def in_a_new_kernel(page):
    """Yield, for each run on a page, the word of each of its tasklets, by name and in order."""
    words = {}
    for _, text in page.cells:
        if text.startswith("%%tasklet"):
            words[text.split()[1]] = text.split("'")[1]
        elif text == RUN:
            yield dict(words)


def change_at_random(page, dice):
    def new_tasklet():
        name = dice.choice("ABCDE")
        return tasklet(name, f"{name}{next(page.numbers)}")

    index, other = (dice.randrange(1, len(page.cells)) for _ in range(2))
    changes = [
        lambda: page.insert(index, new_tasklet()),
        lambda: page.insert(index, RUN),
        lambda: page.run(index, new_tasklet()),
        lambda: page.run(index),
        lambda: page.run(0),
        lambda: page.move(index, other),
        lambda: page.move(index, other),
        lambda: len(page.cells) > 3 and page.delete(index),
        lambda: len(page.cells) > 3 and page.delete(index),
        lambda: page.undoable and page.undo(),
        lambda: page.split(index),
        lambda: page.merge(index),
        page.reload,
    ]
    dice.choice(changes)()


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_after_any_edits_a_pass_is_right_or_names_what_is_extra(kernel, front_end):
    dice = random.Random(front_end)
    page = Page(kernel, tasklet("A"), RUN, tasklet("B"), tasklet("C"), RUN, front_end=front_end)
    page.go_through()
    for _ in range(6):
        for _ in range(6):
            change_at_random(page, dice)
        page.insert(len(page.cells), RUN)
        for ran, words in zip(page.go_through(), in_a_new_kernel(page), strict=True):
            extra = {word[0] for word in ran.stdout.split()} - words.keys()
            assert {*words.values()} <= {*ran.stdout.split()}
            if words:  # a run that comes straight after the first cell is no sign of a pass
                assert all(f"`%%tasklet {name}`" in ran.stderr for name in extra)
            assert extra or ran.stdout.split() == [*words.values()]
        if extra:
            kernel.run(f"%scheduler forget {' '.join(extra)}")
        for ran, words in zip(page.go_through(), in_a_new_kernel(page), strict=True):
            assert (ran.stdout.split(), ran.stderr) == ([*words.values()], "")
        page.delete(-1), page.undoable.pop()


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_pass_follows_a_move_and_leaves_out_what_is_below(kernel, front_end):
    page = Page(kernel, tasklet("A"), tasklet("B"), RUN, tasklet("C"), RUN, front_end=front_end)
    page.go_through()
    page.move(2, 1)
    assert page.run(3).stdout.split() == ["A", "B", "C"]
    said = [(cell.stdout.split(), cell.stderr) for cell in page.go_through()]
    assert said == [(["B", "A"], ""), (["B", "A", "C"], "")]
    page.run(1, tasklet("Z"))
    assert page.run(5).stdout.split() == ["Z", "A", "C"]


def test_with_no_ids_a_whole_pass_gives_the_order(kernel, run):
    for code in tasklet("A"), tasklet("B"), LOAD, tasklet("B"), tasklet("A"):
        kernel.run(code)
    assert run() == "B\nA\n"


def test_a_pass_has_nothing_that_later_cells_left_and_can_use_a_name_again(kernel):
    page = Page(
        kernel, tasklet("A"), RUN, "print('total' in globals())", "%scheduler reset",
        "%%setup\ntotal = 0", "%%agent A\npass", RUN, "spawn(print, 'left over');",
    )  # fmt: skip
    first, again = ([page.run(i).stdout for i in range(len(page.cells))] for _ in range(2))
    assert first == again == ["", "", "A\n", "False\n", "", "", "", "", ""]


def test_to_run_the_first_cell_and_edit_one_definition_loses_no_other(kernel):
    page = Page(kernel, tasklet("A"), RUN)
    page.go_through()
    page.insert(2, tasklet("B"))
    page.run(2), page.run(3), page.run(0)
    assert (page.run(3).stdout, page.run(3).stderr) == ("A\nB\n", "")
    page.run(0), page.run(1)
    ran = page.run(3)
    assert ran.stdout == "A\nB\n" and "still has `%%tasklet B`" in ran.stderr


def test_a_run_says_once_that_it_is_without_a_cell_whose_deletion_may_have_been_undone(kernel):
    page = Page(kernel, tasklet("A"), tasklet("B"), RUN)
    page.go_through()
    page.delete(2), page.undo()
    assert "without `%%tasklet B`" in page.run(3).stderr
    assert page.run(3).stderr == ""
    page.delete(1), page.undo(), page.run(1)
    assert page.run(3).stderr == ""


@pytest.mark.parametrize("change", [Page.split, Page.merge])
@pytest.mark.parametrize("is_run_between", [False, True])
def test_a_run_names_both_when_a_cell_has_a_new_id_and_a_new_name(kernel, change, is_run_between):
    page = Page(kernel, tasklet("A"), tasklet("B"), RUN)
    page.go_through()
    change(page, 1)
    if is_run_between:
        page.run(1), page.run(-1)
    page.run(1, tasklet("Z", "A"))
    assert "the new `%%tasklet Z`, and still `%%tasklet A`" in page.run(-1).stderr


def test_after_a_reload_a_run_names_what_may_have_been_deleted(kernel):
    page = Page(kernel, tasklet("A"), tasklet("B"), RUN)
    page.go_through()
    page.delete(2), page.reload(), page.run(1)
    assert "still has `%%tasklet B`, from before this page was loaded" in page.run(2).stderr


def test_a_line_reads_its_variables_at_each_run(kernel, run, listing):
    kernel.run("n = 2")
    kernel.run("%channel links --count $n")
    kernel.run("%%tasklet T --count {n + 1}\nprint(index, len(links))")
    kernel.run("n = 1")
    assert run().splitlines() == ["0 1", "1 1"]
    assert listing() == ["%channel links --count 1", "%%tasklet T --count 2"]
    kernel.run("n = 0")
    assert "in `%channel links --count $n`" in kernel.attempt("%explore").error


def test_a_line_has_the_value_that_setup_gives_and_not_what_a_run_left(kernel, run):
    kernel.run("n = 1")
    kernel.run("%%setup\nn = 3")
    kernel.run("%%tasklet T --count $n\nglobal n\nn -= 1\nprint(n)")
    assert run() == run() == "2\n1\n0\n"


def test_lines_that_a_loop_has_made_keep_their_own_values(kernel, run, listing):
    kernel.run("for i in 1, 2:\n    %channel c$i --capacity $i\ni = 9")
    run()
    assert listing() == ["%channel c1 --capacity 1", "%channel c2 --capacity 2"]


def test_continue_says_that_a_cell_has_changed(kernel, run):
    kernel.run("%%tasklet T\nsleep(1)\nprint('old')")
    run("--steps 1")
    kernel.run("%%tasklet T\nsleep(1)\nprint('new')")
    cell = kernel.run("run = %run_scheduler --continue")
    assert cell.stdout == "old\n" and "`%%tasklet T` has changed" in cell.stderr


def test_each_run_says_that_it_has_the_old_code_of_a_cell_that_has_failed(kernel):
    page = Page(kernel, tasklet("A"), RUN)
    page.go_through()
    assert not kernel.attempt("%%tasklet A\nwith lock", page.cells[1][0]).ok
    assert all("the old `%%tasklet A`" in page.run(2).stderr for _ in range(2))
    page.run(1)
    assert page.run(2).stderr == ""


def test_a_second_unnamed_setup_says_how_to_keep_both(kernel):
    kernel.run("%%setup\na = 1", "first")
    assert "To keep both, give one a name" in kernel.run("%%setup\nb = 1", "second").stdout
