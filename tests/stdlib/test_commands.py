"""Each command on the simplest programs, in a new process that has imported nothing else."""

import json
import re
import signal
import subprocess
import sys

import pytest

IPYSCHED = [sys.executable, "-m", "ipysched"]
SIMPLEST = {
    "thread": "import threading\nthreading.Thread(target=print, args=['hello']).start()",
    "pool": "from concurrent.futures import ThreadPoolExecutor\n"
    "print(ThreadPoolExecutor().submit(str, 'hello').result())",
    "asyncio": "import asyncio\nprint(asyncio.run(asyncio.sleep(0.01, 'hello')))",
}
# Each of these passes in the default order, and fails in another.
RACY = {
    "thread": """
import threading
order = []
thread = threading.Thread(target=lambda: order.append("thread"))
thread.start()
order.append("main")
thread.join()
assert order == ["main", "thread"], "overtaken"
""",
    "asyncio": """
import asyncio
order = []
async def note(name):
    await asyncio.sleep(1)
    order.append(name)
async def main():
    await asyncio.gather(note("first"), note("second"))
asyncio.run(main())
assert order == ["first", "second"], "overtaken"
""",
}


@pytest.fixture
def command(tmp_path):
    def run(source, *words):
        (tmp_path / "program.py").write_text(source)
        line = [*IPYSCHED, *words, "program.py"]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


@pytest.mark.parametrize("clock", ["wall", "virtual"])
@pytest.mark.parametrize("program", SIMPLEST)
def test_run_gives_the_programs_output_and_nothing_else(command, program, clock):
    done = command(SIMPLEST[program], "run", "--clock", clock)
    assert (done.returncode, done.stdout, done.stderr) == (0, "hello\n", "")


@pytest.mark.parametrize(
    ("program", "row"), [("thread", "Thread-1 (print)"), ("pool", "str"), ("asyncio", "sleep")]
)
def test_run_saves_the_programs_rows(command, tmp_path, program, row):
    done = command(SIMPLEST[program], "run", "--clock", "virtual", "--save", "trace.json")
    assert (done.returncode, done.stdout, done.stderr) == (0, "hello\n", "")
    assert json.dumps(row) in (tmp_path / "trace.json").read_text()


@pytest.mark.parametrize("program", SIMPLEST)
def test_explore_proves_it(command, program):
    done = command(SIMPLEST[program], "explore")
    assert (done.returncode, done.stderr) == (0, "")
    assert "exhausted after" in done.stdout


@pytest.mark.parametrize("program", RACY)
def test_explore_gives_a_token_that_fails_again_and_can_be_saved(command, tmp_path, program):
    assert command(RACY[program], "run", "--clock", "virtual").returncode == 0
    found = command(RACY[program], "explore")
    assert found.returncode == 1
    token = re.findall(r"\bs\d-\S+", found.stdout)[-1]
    again = command(RACY[program], "explore", "--replay", token, "--save", "trace.json")
    assert again.returncode == 1
    assert "AssertionError: overtaken" in again.stdout + again.stderr
    assert "Line by line" in again.stderr
    assert "MainThread" in (tmp_path / "trace.json").read_text()


ENDLESS = """
import asyncio, threading, time

def beat():
    time.sleep(1)
    print("ready", flush=True)
    while True:
        time.sleep(1)

def compute():
    print("ready", flush=True)
    while True:
        pass

async def tick():
    print("ready", flush=True)
    while True:
        await asyncio.sleep(1)

def join(target):
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(60)
"""
WAYS = ["beat()", "compute()", "join(beat)", "join(compute)", "asyncio.run(tick())"]


def interrupted(folder, source):
    """Press Ctrl-C once the program is ready. Return its status, output and errors."""
    (folder / "program.py").write_text(source)
    line = [*IPYSCHED, "run", "--clock", "virtual", "--save", "trace.json", "program.py"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, cwd=folder, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert "MainThread" in (folder / "trace.json").read_text()
    return process.returncode, output, errors


@pytest.mark.parametrize("way", WAYS)
def test_ctrl_c_ends_the_program_and_keeps_its_trace(tmp_path, way):
    status, _, errors = interrupted(tmp_path, ENDLESS + way)
    assert status == 130
    assert "KeyboardInterrupt" in errors


@pytest.mark.parametrize("way", WAYS)
def test_program_can_catch_ctrl_c(tmp_path, way):
    source = f"{ENDLESS}try:\n    {way}\nexcept KeyboardInterrupt:\n    print('caught')"
    assert interrupted(tmp_path, source)[:2] == (0, "caught\n")


HOLDS_THE_LOCK = """
import atexit, threading
log = threading.Lock()
atexit.register(lambda: log.acquire())
log.acquire()
"""


def test_deadlock_ends_the_command_though_an_exit_function_needs_its_lock(command):
    done = command(HOLDS_THE_LOCK + "threading.Event().wait()", "run", "--clock", "virtual")
    assert done.returncode == 1
    assert "program.py, line 6" in done.stderr


def test_deadlock_in_an_exit_function_ends_the_command_and_is_named(command):
    done = command(HOLDS_THE_LOCK, "run", "--clock", "virtual")
    assert done.returncode == 1
    assert "(program.py, line 4): atexit waits for lock log, held by MainThread" in done.stderr
    assert "Traceback" not in done.stderr
