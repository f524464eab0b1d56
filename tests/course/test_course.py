"""The lessons as files, their exercises, and what strict nbval notices."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError
from support.kernel import Kernel

COURSE = Path(__file__).parents[2] / "notebooks"
LESSONS = sorted(COURSE.glob("[0-9]*.ipynb"))
SCRIPT = runpy.run_path(str(COURSE / "refresh.py"))

# By lesson: what to replace in the cells that are tagged "exercise".
SOLUTIONS = {
    "01": {"work(6)": "for _ in range(6):\n    work(1)\n    schedule()"},
    "02": {"ch.send(job)": "ch.send(job)\n    schedule()"},
    "03": {'"report": 2': '"report": 0', '"sample": 0': '"sample": 2'},
    "04": {"10": "5"},
    "05": {"p2=20, p1=10": "p2=20, p1=1"},
    "06": {"4": "1.5"},
    "07": {"meals = []": "meals, seats = [], Semaphore(3)", "with left:": "with seats, left:"},
    "08": {
        "with bus_lock:": "current_tasklet().priority = 2\nwith bus_lock:",
        "work(1)": "current_tasklet().priority = 0\nwork(1)",
    },
    "09": {"bands[0]": "min(bands[0], key=lambda entry: entry.deadline)"},
    "10": {"workers = 12": "workers = 8"},
    "11": {"if not sold:\n    with lock:": "with lock:\n    if not sold:"},
    "12": {"schedule()": "sleep(3)"},
    "13": {"0": "26"},
    "14": {"10": "11"},
    "15": {"notify()": "notify_all()"},
    "16": {"        pay(price)": "    pay(price)"},
    "17": {"pool.submit(thumbnail).result()": "thumbnail()"},
    "18": {"ticket[other] < ticket[me]": "(ticket[other], other) < (ticket[me], me)"},
    "19": {
        "self.sending.cancel()": "if receipt.number != self.number:\n            return\n"
        "        self.sending.cancel()"
    },
}

every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def verdict(notebook):
    (check,) = tagged(notebook, "check")
    return check.outputs[-1].text.splitlines()[-1]


def answered(notebook, replacements):
    for old, new in replacements.items():
        (cell,) = [cell for cell in tagged(notebook, "exercise") if old in cell.source]
        cell.source = cell.source.replace(old, new)
    SCRIPT["execute"](notebook, COURSE)
    return notebook


def test_the_index_lists_every_lesson_and_every_link_leads_somewhere():
    def links(path):
        text = "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
        return {COURSE / target for target in re.findall(r"\]\((.+?)\)", text)}

    assert links(COURSE / "index.ipynb") >= {*LESSONS}
    assert [
        link for path in COURSE.glob("*.ipynb") for link in links(path) if not link.exists()
    ] == []


@every_lesson
def test_a_lesson_is_stored_small_with_pictures_and_no_widgets_or_errors(path):
    notebook = read(path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert SCRIPT["WIDGET_VIEW"] not in path.read_text("utf-8")
    assert notebook.metadata == SCRIPT["METADATA"]
    assert path.stat().st_size < 100_000


@every_lesson
def test_an_exercise_is_shipped_unsolved_and_accepts_a_solution(path):
    notebook = read(path)
    assert verdict(notebook).startswith("Not yet")
    assert verdict(answered(notebook, SOLUTIONS[path.name[:2]])).startswith("Solved")


@pytest.mark.parametrize(
    ("lesson", "answer"),
    [
        (1, {"work(6)": "for _ in range(18):\n    work(1 / 3)\n    schedule()"}),
        (
            11,
            {"if not sold:\n    with lock:": "for _ in range(12):\n  with lock:\n    if not sold:"},
        ),
        (12, {"schedule()": "sleep(0.001)"}),
        (17, SOLUTIONS["17"] | {"submit(page)": "submit(lambda: page())"}),
    ],
    ids=["thirds", "too many schedules to try", "short sleeps", "wrapped page"],
)
def test_an_exercise_accepts_an_unusual_right_answer(lesson, answer):
    assert verdict(answered(read(LESSONS[lesson - 1]), answer)).startswith("Solved")


@pytest.mark.parametrize(
    ("lesson", "answer"),
    [
        (1, {"work(6)": "schedule()\nwork(6)"}),
        (2, {"ch.send(job)": "pass"}),
        (15, {"notify()": "notify_all()", "room.wait_for(lambda: sum(oven) + tray <= 4)": "pass"}),
        (18, {"< ticket[me]": "<= ticket[me]"}),
    ],
    ids=["hogs later", "sends nothing", "overfills", "both wait on a tie"],
)
def test_an_exercise_refuses_a_wrong_answer(lesson, answer):
    assert verdict(answered(read(LESSONS[lesson - 1]), answer)).startswith("Not yet")


def test_a_lesson_can_be_gone_through_again_with_each_cell_run_twice():
    cells = [cell for cell in read(LESSONS[2]).cells if cell.cell_type == "code"]
    with Kernel(cwd=COURSE) as kernel:
        first, again = (
            [kernel.run(cell.source, cell.id) for cell in cells for _ in range(times)][::times]
            for times in (1, 2)
        )
    assert [(c.stdout, c.stderr, c.text) for c in again] == [(c.stdout, "", c.text) for c in first]


def test_an_answer_that_is_safe_but_slow_gets_a_hint():
    four_seats = SOLUTIONS["07"] | {"meals = []": "meals, seats = [], Semaphore(4)"}
    (check,) = tagged(answered(read(LESSONS[6]), four_seats), "check")
    assert "another number of seats" in check.outputs[-1].text


@pytest.mark.parametrize(
    ("lesson", "change"),
    [
        ("01-tasklets", ""),
        ("01-tasklets", "ipysched.work = lambda time, work=ipysched.work: work(2 * time)"),
        (
            "02-channels",
            "Channel.send = lambda *given, send=Channel.send: (send(*given), schedule())",
        ),
    ],
    ids=["unchanged", "work takes twice as long", "a sender always yields"],
)
def test_nbval_fails_a_lesson_just_when_a_rule_changes(tmp_path, lesson, change):
    startup = tmp_path / "profile_default" / "startup"
    startup.mkdir(parents=True)
    (startup / "change.py").write_text(f"import ipysched\nfrom ipysched import *\n{change}")
    shutil.copy(COURSE / f"{lesson}.ipynb", tmp_path)
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", f"{lesson}.ipynb"],
        cwd=tmp_path,
        env=os.environ | {"IPYTHONDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == bool(change), result.stdout
    assert ("Cell outputs differ" in result.stdout) == bool(change)
    assert "Cell execution caused an exception" not in result.stdout


def written(path, *sources):
    nbformat.write(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)]), path)
    return path.read_bytes()


def test_refreshing_twice_gives_the_same_file_and_a_plot_shows_once(tmp_path):
    path = tmp_path / "mine.ipynb"
    written(
        path,
        "%load_ext ipysched",
        "%%tasklet A\npass",
        "run = %run_scheduler\nrun",
        "run.plot()",
        "%matplotlib inline\nrun.plot()",
    )
    SCRIPT["refresh"](path)
    first = path.read_bytes()
    SCRIPT["refresh"](path)
    assert path.read_bytes() == first
    shown, *plots = (
        [sorted(output.data) for output in cell.outputs] for cell in read(path).cells[2:]
    )
    assert shown == [["text/plain"], ["image/png"], ["text/html", "text/plain"]]
    assert plots == [[["image/png", "text/plain"]]] * 2


@pytest.mark.parametrize("source", ["1 / 0", "import sys; print('oh', file=sys.stderr)"])
def test_a_refresh_that_fails_leaves_the_notebook_alone(tmp_path, source):
    before = written(tmp_path / "mine.ipynb", source)
    with pytest.raises((CellExecutionError, RuntimeError), match=r"ZeroDivisionError|stderr"):
        SCRIPT["refresh"](tmp_path / "mine.ipynb")
    assert (tmp_path / "mine.ipynb").read_bytes() == before
