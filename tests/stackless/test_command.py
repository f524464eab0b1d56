import json
import subprocess
import sys

import pytest

PROGRAM = """\
import sys, stackless
import neighbour
def worker():
    print(__name__, sys.argv[1:], neighbour.WORD)
    {ending}
stackless.tasklet(worker)()
stackless.run()
"""


@pytest.fixture
def command(tmp_path):
    (tmp_path / "neighbour.py").write_text("WORD = 'here'")

    def run(source, *arguments):
        if source is not None:
            (tmp_path / "program.py").write_bytes(source.encode())
        line = [sys.executable, "-m", "ipysched", "run", *arguments]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    return run


def test_program_has_its_own_arguments_output_and_status(command, tmp_path):
    source = "\ufeff" + PROGRAM.format(ending="sys.exit(7)").replace("\n", "\r\n")
    done = command(source, "program.py", "-v", "--save", "t.json", "x", "--", "--save")
    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout == "__main__ ['-v', 'x', '--save'] here\n"
    assert "worker" in json.dumps(json.loads((tmp_path / "t.json").read_text())["traceEvents"])


def test_error_shows_only_the_programs_frames(command, tmp_path):
    done = command(PROGRAM.format(ending="1 / 0"), "program.py")
    files = [line.split('"')[1] for line in done.stderr.splitlines() if line.startswith("  File")]
    assert (done.returncode, files) == (1, [str(tmp_path / "program.py")] * 2)


@pytest.mark.parametrize(
    ("source", "arguments", "words"),
    [
        (None, ["program.py"], "cannot read program.py: No such file"),
        ("print 'old'", ["program.py"], "Python 2"),
        ("print('ran')", ["--save", "t.gif", "program.py"], ".html"),
        ("print('ran')", ["--save", "missing/t.svg", "program.py"], "missing"),
    ],
)
def test_refusal_is_one_line_and_comes_before_the_program_runs(command, source, arguments, words):
    done = command(source, *arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert words in done.stderr


def test_save_takes_the_run_of_a_native_script(command, tmp_path):
    source = "from ipysched import *\nwith Scheduler() as s: spawn(work, 1, name='native'); s.run()"
    assert command(source, "--save", "t.json", "program.py").returncode == 0
    assert "native" in (tmp_path / "t.json").read_text()
