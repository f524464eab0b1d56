"""Whole threaded programs: under `ipysched run`, and in a kernel."""

import json
import re
import subprocess
import sys

import pytest


@pytest.fixture
def command(tmp_path):
    def run(source, *options):
        (tmp_path / "program.py").write_text(source)
        line = [sys.executable, "-m", "ipysched", "run", *options, "program.py"]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return run


def test_threads_outlive_the_main_one_and_keep_its_status(command, tmp_path):
    source = "import threading\nthreading.Timer(3600, print, ['late']).start()\nraise SystemExit(7)"
    done = command(source, "--clock", " Virtual", "--save", "t.json")
    assert (done.returncode, done.stdout, done.stderr) == (7, "late\n", "")
    assert "Thread-1" in (tmp_path / "t.json").read_text()


LAST_THINGS = """
import atexit, multiprocessing, threading, warnings
warnings.simplefilter("ignore")
child = multiprocessing.get_context("fork").Process()
assert (child.start(), child.join(), child.exitcode) == (None, None, 0)
main, stop = threading.main_thread(), threading.Event()
threading.Thread(target=lambda: print(main.is_alive(), main.join(), main.is_alive())).start()
daemon = threading.Thread(target=lambda: print(stop.wait()), daemon=True)
daemon.start()
atexit.register(lambda: print(stop.set(), daemon.join()))
stop.wait(60)
"""


def test_threads_see_the_main_one_end_and_exit_handlers_can_join_daemons(command):
    done = command(LAST_THINGS, "--clock", "virtual")
    assert (done.stdout, done.stderr) == ("True None False\nTrue\nNone None\n", "")


def test_refusal_shows_only_the_programs_frames_and_keeps_the_trace(command, tmp_path):
    source = "import asyncio\nasyncio.run(asyncio.create_subprocess_exec('true'))"
    done = command(source, "--clock", "virtual", "--save", "t.json")
    assert done.returncode == 1 and "--clock wall" in done.stderr
    assert "scheduler.py" not in done.stderr and (tmp_path / "t.json").exists()


def test_program_that_would_hang_ends_and_says_where(command):
    done = command("import queue\njobs = queue.Queue()\njobs.get()", "--clock", "virtual")
    assert done.returncode == 1
    assert re.search("program.py, line 3.*MainThread waits to receive from jobs", done.stderr)


def test_run_that_depended_on_real_time_says_so(command):
    source = "import os, threading\nr, w = os.pipe()\n"
    source += "threading.Timer(0.1, os.write, [w, b'on']).start()\nprint(open(r).read(2))"
    done = command(source, "--clock", "virtual")
    assert (done.returncode, done.stdout) == (0, "on\n")
    assert re.search("MainThread waited .*program.py, line 4.* may not repeat", done.stderr)


NEVER_IDLE = {
    "task": """
import asyncio
async def main():
    done = asyncio.create_task(asyncio.sleep(0.05))
    while not done.done(): await asyncio.sleep(0)
asyncio.run(main())
""",
    "threads": """
import queue, threading
there, back, done = queue.Queue(), queue.Queue(), threading.Timer(0.05, int)
done.start()
threading.Thread(target=lambda: any(map(back.put, iter(there.get, 0))), daemon=True).start()
while not done.finished._flag: there.put(1) or back.get()
""",
}


@pytest.mark.parametrize("program", NEVER_IDLE)
def test_program_that_is_never_idle_still_meets_its_timer(tmp_path, program):
    (tmp_path / "program.py").write_text(NEVER_IDLE[program])
    impatient = "import ipysched.__main__ as command; command.SLICE = 0.1; command.main()"
    line = [sys.executable, "-c", impatient, "run", "--clock", "virtual", "program.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0
    assert "was never idle (program.py, line " in done.stderr


def test_empty_trace_of_real_threads_is_explained(command):
    done = command("import threading\nthreading.Thread().start()", "--save", "t.json")
    assert "--clock virtual" in done.stderr


@pytest.mark.parametrize(
    ("late", "hint"),
    [("--clock virtual", True), ("--clock=virtual", True), ("-- --clock=virtual", False)],
)
def test_clock_after_the_programs_name_is_the_programs_and_gets_a_hint(tmp_path, late, hint):
    (tmp_path / "program.py").write_text("import sys\nprint(*sys.argv[1:])")
    line = [sys.executable, "-m", "ipysched", "run", "program.py", *late.split()]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.stdout.strip() == late.removeprefix("-- ")
    assert ("Put it before the name" in done.stderr) == hint


@pytest.mark.parametrize("clock", ["wall", "virtual"])
def test_program_sees_what_python_gives_it(command, tmp_path, clock):
    source = "import sys\nprint(__file__, __builtins__, __spec__, sys.argv, sys.path[0])"
    done = command(source, "--clock", clock)
    line = [sys.executable, "program.py"]
    assert done.stdout == subprocess.check_output(line, cwd=tmp_path, text=True)


def test_file_that_the_program_wrote_is_not_saved_over(command, tmp_path):
    done = command("open('t.json', 'w').write('mine')", "--save", "t.json")
    assert (tmp_path / "t.json").read_text() == "mine"
    assert "t-2.json" in done.stderr and json.loads((tmp_path / "t-2.json").read_text())


THREADED = """%%tasklet T
def report():
    for step in tqdm(range(3)):
        sleep(1200)
        bar.value += 1
        print(threading.current_thread().name, step, flush=True)
threading.Thread(target=report, name="reporter").start()
while going:
    sleep(1)
"""


def test_kernel_keeps_its_output_widgets_and_heartbeat():
    from support.kernel import Kernel

    with Kernel() as kernel:
        kernel.run("%load_ext ipysched\nimport threading, ipywidgets\nfrom time import sleep")
        kernel.run("from tqdm import tqdm\nbar, going = ipywidgets.IntProgress(), True")
        kernel.run("before = dict(vars(threading.Condition)), sleep.__self__")
        kernel.run(THREADED)
        cell = kernel.start("run = %run_scheduler --no-trace")
        kernel.wait_until(lambda: "reporter 2" in cell.stdout)
        assert kernel.client.hb_channel.is_beating()
        kernel.interrupt()
        kernel.finish(cell)
        assert cell.stdout.startswith("reporter 0\nreporter 1\nreporter 2\n")
        assert kernel.value("bar.value, run.reason") == (3, "interrupted")
        assert kernel.value("before == (dict(vars(threading.Condition)), sleep.__self__)")


def test_kernel_numbers_threads_from_one_simulates_their_targets_and_lets_them_really_wait():
    from support.kernel import Kernel

    with Kernel() as kernel:
        kernel.run("%load_ext ipysched\nimport threading")
        kernel.run("%%setup\nthreading.Thread(target=threading.Event().wait, args=[3]).start()")
        for _ in range(2):
            kernel.run("run = %run_scheduler")
            assert kernel.value("run.order, run.now") == (
                ["MainThread", *["Thread-1 (wait)"] * 2],
                3,
            )
        kernel.run("import os\nr, w = os.pipe()")
        kernel.run(
            "%%tasklet reader\nthreading.Timer(0.1, os.write, [w, b'hi']).start()\n"
            "print(open(r).read(2))"
        )
        assert kernel.run("run = %run_scheduler").stdout == "hi\n"


BEATING = """%%setup
def beat():
    while True:
        time.sleep(1)
        beats.append(now())
threading.Thread(target=beat, name="beat").start()
"""


def test_live_run_takes_a_step_for_each_sleep_of_a_thread_while_cells_run():
    from support.kernel import Kernel

    with Kernel() as kernel:
        kernel.run("%load_ext ipysched\nimport threading, time\nfrom ipysched import *\nbeats = []")
        kernel.run(BEATING)
        kernel.run("%run_scheduler --live")
        kernel.wait_until(lambda: kernel.value("len(beats)") >= 2)
        kernel.run("run = %run_scheduler --continue --steps 1")
        beats, steps = kernel.value("beats, run.order.count('beat')")
        assert beats == list(range(1, len(beats) + 1))
        assert steps == len(beats) + 1  # the first step only reaches the first sleep
