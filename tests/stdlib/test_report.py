"""What `ipysched run` says of a program, each time in a new process."""

import re
import subprocess
import sys

import pytest

SERVICE = """
import asyncio, sys, time

async def handle(pool):
    async with pool:
        await asyncio.sleep(1)

async def main():
    time.sleep(0.2)
    pool = asyncio.Semaphore(1)
    async with asyncio.TaskGroup() as group:
        for _ in range(int(sys.argv[1])):
            group.create_task(handle(pool))
            await asyncio.sleep(0.5)

if __name__ == "__main__":
    asyncio.run(main())
    print(__package__, sys.argv[1:])
"""
STACKLESS = """
import stackless
here, there = stackless.channel(), stackless.channel()
def relay(source, target):
    target.send(source.receive())
"""


@pytest.fixture
def run(tmp_path):
    def run(source, *words):
        (tmp_path / "shop").mkdir()
        (tmp_path / "shop" / "__main__.py").write_text(source)
        line = [sys.executable, "-m", "ipysched", "run", *words]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


def test_a_report_on_a_module_has_its_figures_and_findings_in_its_own_words(run):
    done = run(SERVICE, "--clock", "virtual", "--report", "-m", "shop", "100")
    assert (done.returncode, done.stdout) == (0, "shop ['100']\n")
    for line in (
        r"requests: handle +latency",
        r"groups +latency.*\nhandle +25.75",
        r"pool +99 +2475 .*__main__.py, line 5",
        r"The slowest request:\nhandle#100 took 50.5",
        r"ipysched: Growing queue: the queue for pool",
        r"ipysched: Blocked loop: main held",
    ):
        assert re.search(f"^{line}", done.stderr, re.MULTILINE), done.stderr
    assert not re.search(r"tasklet|band|\bp0\b|%%setup", done.stderr)


def test_findings_are_printed_unasked_on_the_wall_clock_too(run):
    done = run(SERVICE, "shop/__main__.py", "0")
    assert done.returncode == 0 and done.stderr.startswith("ipysched: Blocked loop: main held")


def test_a_module_that_is_not_there_is_refused_as_python_refuses_it(run):
    done = run("", "-m", "nowhere")
    assert done.returncode == 1 and "No module named nowhere" in done.stderr


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ("stackless.tasklet(relay)(here, there)\nstackless.tasklet(relay)(there, here)\n"
         "stackless.run()", ["Deadlock"]),
        ("stackless.tasklet(relay)(here, there)\nthere.receive()", ["Deadlock"]),
        ("stackless.tasklet(here.send)(1)\nhere.receive()\nstackless.run()", []),
    ],
    ids=["each receives first", "main blocks", "main takes a value"],
)  # fmt: skip
def test_what_is_found_in_a_stackless_program(run, rest, said):
    done = run(STACKLESS + rest, "shop/__main__.py")
    assert [*{*re.findall(r"^ipysched: ([\w ]+):", done.stderr, re.MULTILINE)}] == said
