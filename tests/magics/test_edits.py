"""Random edits, sent to a real kernel as JupyterLab sends them."""

import itertools
import random

import pytest
from support.kernel import Kernel

RUN = "run = %run_scheduler --no-trace"
# The first cell of the notebook. Without %load_ext, the kernel is the one that has it loaded.
OPENINGS = {
    "load": "%load_ext ipysched\nfrom ipysched import *",
    "import": "from ipysched import *",
    "none": "x = 0",
}


class Student:
    """Edits a notebook, and knows what each run must print.

    A cell is a tasklet's (name, word), RUN, plain Python, or None where it is raw.
    """

    def __init__(self, kernel, opening, seed):
        self.kernel, self.opening, self.dice = kernel, opening, random.Random(seed)
        self.numbers = itertools.count()
        self.cells = [[f"cell {next(self.numbers)}", code] for code in (self.tasklet(), RUN)]
        self.deleted = []
        self.known = {}  # by cell, in order of place: the name, the word, and when it was run

    def tasklet(self):
        return self.dice.choice("ABCDEF"), f"w{next(self.numbers)}"

    def text(self, code):
        return "%%tasklet {}\nprint('{}')".format(*code) if type(code) is tuple else code

    def sources(self):
        cells = {name: self.text(code) for name, code in self.cells if code is not None}
        return {"top": self.opening} | cells

    def insert(self, code, name=None):
        cell = [name or f"cell {next(self.numbers)}", code]
        self.cells.insert(self.dice.randint(0, len(self.cells)), cell)

    def edit(self):
        cell = self.dice.choice(self.cells)
        what = self.dice.choice(["add", "add", "run", "copy", "rewrite", "plain", "raw", "remove"])
        if what in ("add", "run", "copy"):
            self.insert({"add": self.tasklet(), "run": RUN, "copy": cell[1]}[what])
        elif what in ("rewrite", "plain", "raw"):
            cell[1] = {"rewrite": self.tasklet(), "plain": "x = 1", "raw": None}[what]
        elif len(self.cells) > 2:
            self.cells.remove(cell)
            how = self.dice.choice(["delete", "cut and paste", "drag"])
            self.deleted += [cell[0]] * (how != "drag")
            if how != "delete":
                self.insert(cell[1], cell[0])

    def note(self, name, code):
        if type(code) is tuple:
            self.known[name] = *code, next(self.numbers)
        else:
            self.known.pop(name, None)

    def expected(self):
        names = dict.fromkeys(name for name, _, _ in self.known.values())
        by_age = sorted(self.known.values(), key=lambda each: each[2])
        words = {name: word for name, word, _ in by_age}
        return [words[name] for name in names]

    def run_one(self):
        name, code = self.dice.choice([["top", self.opening], *self.cells])
        if code is None:
            return
        sent = self.kernel.start(self.text(code), name, deleted=self.deleted, stop_on_error=True)
        assert self.kernel.finish(sent).ok, sent.error
        for gone in self.deleted:
            self.known.pop(gone, None)
        self.deleted = []
        self.note(name, code)
        assert self.kernel.run(RUN).stdout.split() == self.expected()

    def run_all(self):
        sources = self.sources()
        if len(sources) < 2:
            return None
        ran = dict(zip(sources, self.kernel.run_all(sources, self.deleted), strict=True))
        self.deleted, self.known = [], {}
        for name, code in self.cells:
            self.note(name, code)
            if code == RUN:
                assert ran[name].stdout.split() == self.expected()
        return [(cell.stdout, cell.stderr, cell.text) for cell in ran.values()]


@pytest.mark.parametrize("opening", OPENINGS)
def test_run_all_equals_a_fresh_kernel_and_one_cell_changes_only_its_own(opening):
    def new_kernel():
        return Kernel(options=[] if opening == "load" else ["--ext=ipysched"])

    with new_kernel() as kernel:
        student = Student(kernel, OPENINGS[opening], seed=opening)
        student.run_all()
        for _ in range(90):
            student.dice.choices([student.edit, student.run_one, student.run_all], [4, 3, 1])[0]()
        used = student.run_all()
    with new_kernel() as student.kernel:
        assert student.run_all() == used
