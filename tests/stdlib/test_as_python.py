"""On the virtual clock, a program must print what it prints under Python, and end as it does.

Each file in `programs/` states one rule. Under Python it must give the same output every time,
even on a busy machine: it orders its threads by events and joins, and prints no measured time.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))
SIMULATED = "-m", "ipysched", "run", "--clock", "virtual"
TIMEOUT = 60


def run(folder, *arguments):
    folder.mkdir()
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_program_behaves_as_under_python(program, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        runs = (
            pool.submit(run, tmp_path / "real", program),
            pool.submit(run, tmp_path / "simulated", *SIMULATED, program),
        )
    real, ours = (each.result() for each in runs)
    assert real.stdout, real.stderr
    # A program that breaks half way would break in both, and test nothing after that.
    assert not real.stderr or "on purpose" in real.stderr, real.stderr
    assert (ours.stdout, ours.returncode) == (real.stdout, real.returncode), ours.stderr
