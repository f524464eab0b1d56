"""The assignment of the guide to grading, with right and wrong answers."""

import csv
import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import nbformat
import pytest
from support.kernel import Kernel

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "grading.md").read_text("utf-8")
LOAD, SETUP, ANSWER, CHECK = re.findall(r"```python\n(.*?)```", GUIDE, re.S)


def answer(code):
    return re.sub("### BEGIN SOLUTION.*### END SOLUTION", code, ANSWER, flags=re.S)


# Each wrong answer, and what its feedback must have in it.
WRONG = {
    "no mutex": (ANSWER.replace("with mutex:", "if True:"), "count += 1"),
    "no wait": (answer("pass"), "crossed before both had arrived"),
    "deadlock": (answer("gate.acquire()"), 'cell "%%tasklet walker", line 4'),
    "untouched": (answer("raise NotImplementedError()"), "raise NotImplementedError()"),
    "syntax error": (answer("with mutex"), "made no tasklet"),
    "gives up": (answer("return"), "0 of the 2 tasklets crossed"),
}
NOISY = ANSWER.replace("arrive()", "import logging\nlogging.warning('here')\narrive()")


@pytest.fixture(scope="module")
def kernel():
    with Kernel() as kernel:
        kernel.run(LOAD)
        yield kernel


def handed_in(kernel, code):
    kernel.run("%scheduler reset")
    kernel.run(SETUP)
    kernel.attempt(code)


@pytest.mark.parametrize("kind", WRONG)
def test_a_wrong_answer_fails_with_feedback_in_its_own_lines(kernel, kind):
    code, feedback = WRONG[kind]
    handed_in(kernel, code)
    cell = kernel.attempt(CHECK)
    assert cell.reply["ename"] == "AssertionError"
    assert feedback in " ".join(cell.error.split())
    assert "ipysched/" not in cell.error


def test_the_missing_mutex_is_found_only_because_of_preempt(kernel):
    handed_in(kernel, WRONG["no mutex"][0])
    kernel.run(CHECK.replace("--preempt", ""))


def test_a_proof_is_demanded_only_if_asked_for(kernel):
    handed_in(kernel, ANSWER)
    kernel.run("%explore --assert --preempt --runs 2")
    assert "not exhausted" in kernel.attempt("%explore --preempt --runs 2 --assert=proof").error
    assert "--assert=proof" in kernel.attempt("%explore --assert=perhaps").error
    handed_in(kernel, "%%tasklet alone\narrive()")
    kernel.run("%explore --assert proof")


@pytest.mark.parametrize("mistake", ["--premept", "--runs many", "--check unknown"])
def test_a_mistake_in_the_line_is_an_error_that_lax_nbval_sees(kernel, mistake):
    handed_in(kernel, ANSWER)
    assert kernel.attempt(f"%explore {mistake} --assert").reply["ename"] == "AssertionError"


@pytest.mark.parametrize("check", ["async def check(): assert False", "def check(): yield False"])
def test_a_check_whose_call_would_run_nothing_is_refused(kernel, check):
    handed_in(kernel, ANSWER)
    assert "a plain function" in kernel.attempt(f"{check}\n%explore --check check --assert").error


def test_an_answer_that_logs_leaves_nothing_for_nbgrader_to_take_as_an_error(kernel):
    handed_in(kernel, NOISY)
    assert kernel.run(CHECK.replace("1000", "5")).stderr == ""
    assert "later" in kernel.run("import logging\nlogging.warning('later')").stderr


def test_an_interrupt_never_passes_even_where_errors_are_caught(kernel):
    handed_in(kernel, answer("display('begun')\nwhile True: count += 1"))
    line = "%explore --preempt --steps 100000000 --assert"
    cell = kernel.start(f"try:\n    {line}\nexcept AssertionError: pass\nprint('Solved')")
    kernel.wait_until(lambda: cell.text)
    kernel.interrupt()
    assert not kernel.finish(cell).ok and "Solved" not in cell.stdout


def write(path, code):
    roles = {
        LOAD: {"locked": True},
        SETUP: {"locked": True},
        code: {"solution": True},
        CHECK: {"grade": True, "locked": True, "points": 1},
    }
    plain = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    cells = [
        nbformat.v4.new_code_cell(text, metadata={"nbgrader": plain | role | {"grade_id": f"c{i}"}})
        for i, (text, role) in enumerate(roles.items())
    ]
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), path)


def test_nbval_passes_the_right_answer_alone(tmp_path):
    write(tmp_path / "right.ipynb", ANSWER)
    write(tmp_path / "wrong.ipynb", WRONG["no mutex"][0])
    command = [sys.executable, "-m", "pytest", "--nbval-lax"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"^FAILED (.*?) - ", said, re.M) == ["wrong.ipynb::Cell 3"], said
    assert "1 failed, 7 passed" in said


# `make test-grading` runs it. In the environment of the other tests, nbgrader would add its
# extensions to their JupyterLab, and would not allow Colab's IPython.
@pytest.mark.install
def test_nbgrader_gives_points_to_the_right_answer_alone(tmp_path):
    prefix = tmp_path / "environment"
    venv.create(prefix, with_pip=True, symlinks=True)
    ours = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    (next(prefix.glob("lib/*/site-packages")) / "ours.pth").write_text(ours)
    env = os.environ | {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.defpath}",
        "JUPYTER_PATH": str(Path(sys.prefix, "share", "jupyter")),
    }

    def call(*command):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    call("pip", "install", "nbgrader>=0.9")
    (tmp_path / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'systems'")
    write(tmp_path / "source" / "barrier" / "barrier.ipynb", ANSWER)
    call("nbgrader", "generate_assignment", "barrier")
    released = nbformat.read(tmp_path / "release" / "barrier" / "barrier.ipynb", 4)
    assert released.cells[2].source.startswith("%%tasklet") and not released.cells[3].source.strip()

    answers = {kind.replace(" ", "_"): code for kind, (code, _) in WRONG.items()}
    answers |= {"right": ANSWER, "noisy": NOISY}
    answers["timeout"] = answer("import select\nselect.select([], [], [], 40)")
    for student, code in answers.items():
        released.cells[2].source = code
        (folder := tmp_path / "submitted" / student / "barrier").mkdir(parents=True)
        nbformat.write(released, folder / "barrier.ipynb")
    for step in ["autograde", "barrier"], ["generate_feedback", "barrier"], ["export"]:
        call("nbgrader", *step)
    with open(tmp_path / "grades.csv") as file:
        points = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    assert points == dict.fromkeys(answers, 0) | {"right": 1, "noisy": 1}
    page = tmp_path / "feedback" / "no_mutex" / "barrier" / "barrier.html"
    assert "count += 1" in page.read_text("utf-8")
