"""`explore` on plain threading code, which gives it no hints."""

import asyncio
import os
import re
import runpy
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
from support.searches import ROOT, start

from ipysched import Agent, Condition, Scheduler, assert_no_schedule_fails, explore, on, spawn

BUGS = runpy.run_path(str(ROOT / "benchmarks" / "classic_races.py"), run_name=__name__)["BUGS"]


def classic(bug, mended):
    workers, check = bug(mended)
    start(*workers)
    return check


def counter(begin=start):
    n = 0

    def add():
        nonlocal n
        n += 1

    begin(add, add)
    return lambda: n == 2


def as_tasklets(*functions):
    for function in functions:
        spawn(function)


def in_pool(*functions):
    def main():
        with ThreadPoolExecutor(2) as pool:
            for function in functions:
                pool.submit(function)

    spawn(main)


def in_callbacks(*functions):
    def main():
        with ThreadPoolExecutor(2) as pool:
            for function in functions:
                pool.submit(time.sleep, 1).add_done_callback(lambda _, call=function: call())

    spawn(main)


def beside_a_handler(first, second):
    class Adder(Agent):
        @on(int)
        def add(self, message):
            second()

    start(first)
    Adder().mailbox.send(1)


def beside_a_tasklet(first, second):
    start(first)
    spawn(second)


def replay(model, token):
    """Say whether a schedule passes."""
    with Scheduler(replay=token) as scheduler:
        check = model()
        try:
            return scheduler.run().status == "finished" and check()
        except (AttributeError, LookupError, RuntimeError) as error:
            assert "diverges" not in str(error)
            return False


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.__name__)
def test_a_classic_bug_is_found_and_replays_and_its_mended_twin_is_exhausted(bug):
    found = explore(partial(classic, bug, False))
    assert not replay(partial(classic, bug, False), found.failure.token)
    assert explore(partial(classic, bug, True)).exhausted


@pytest.mark.parametrize(
    "begin", [start, in_pool, in_callbacks, beside_a_tasklet, beside_a_handler]
)
def test_a_race_inside_one_line_is_shrunk_to_one_switch_and_named(begin):
    found = explore(partial(counter, begin))
    race = found.race
    assert len(found.departures) == 1
    assert (race.variable, race.first.writes, race.second.writes) == ("n", False, True)
    assert race.first.thread != race.second.thread
    assert " ".join(repr(found).split("Line by line")[0].split()).count("n += 1") == 2


def test_both_sides_of_a_race_are_findings_at_their_own_threads_steps():
    found = explore(counter)
    run = found.failure
    sides = [each for each in run.findings if each.kind == "race"]
    assert [each.names for each in sides] == [("Thread-2 (add)",), ("Thread-1 (add)",)]
    assert sides[0].step <= sides[1].step and all("n += 1" in each.text for each in sides)


def test_an_access_is_seen_in_a_function_with_very_many_names():
    unused = ", ".join(f"name{number}" for number in range(300))
    code = compile(f"def add():\n global n\n if n < 0: {unused}\n box.n += 1", "<long>", "exec")

    def model():
        exec(code, scope := {"n": 0, "box": SimpleNamespace(n=0)})
        start(scope["add"], scope["add"])
        return lambda: scope["box"].n == 2

    assert explore(model).race.variable == "box.n"


def test_tasklets_are_split_only_with_preempt():
    model = partial(counter, as_tasklets)
    assert explore(model).exhausted
    found = explore(model, preempt=True)
    assert found.race.variable == "n" and not replay(model, found.failure.token)


def test_a_failure_inside_a_library_is_named_and_replays(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "tally.py").write_text("def add(box):\n    box[0] += 1\n")
    monkeypatch.syspath_prepend(folder)
    import tally

    def model():
        box = [0]
        start(*[lambda: tally.add(box)] * 2)
        return lambda: box == [2]

    try:
        found = explore(model)
        assert found.race.variable == "box[0]" and not replay(model, found.failure.token)
    finally:
        del sys.modules["tally"]


@pytest.mark.parametrize(
    ("package", "error"), [("no_such_one", "no such"), ("math", "not written"), ("queue", "stands")]
)
def test_what_cannot_be_traced_is_refused(package, error):
    with pytest.raises(ValueError, match=error):
        explore(counter, trace=package)


@pytest.mark.parametrize(
    "hide",
    [
        lambda box: partial(box.append, 1),  # a thread with no code of the user's
        lambda box: lambda: list(map(box.append, [1])),
        lambda box: lambda: box.extend(each for each in [1]),
        lambda box: lambda: box.__iadd__([1]),
    ],
)
def test_a_change_that_cannot_be_seen_into_is_still_ordered_both_ways(hide):
    def model():
        box, seen = [], []
        start(hide(box), lambda: seen.append(len(box)))
        return lambda: seen == [1]

    assert explore(model).failure is not None


def test_a_thread_that_spins_lets_the_others_go_and_is_proved():
    def model():
        flag = [False]

        def spin():
            while not flag[0]:
                pass

        start(spin, lambda: flag.__setitem__(0, True))

    result = explore(model, runs=10)
    assert (result.failure, result.inconclusive, result.exhausted) == (None, 0, True)


def test_a_run_with_more_accesses_than_are_watched_is_not_exhausted(monkeypatch):
    def model():
        box = [0]

        def read():
            return [box[0] for _ in range(300)]

        start(lambda: time.sleep(1), read)

    monkeypatch.setattr("ipysched.exploring.watch.watch.MOST_ACCESSES", 500)
    result = explore(model, runs=3)
    assert not result.exhausted and "first 500 accesses" in result.gap


def test_a_model_that_joins_its_threads_races_with_them_and_can_be_proven():
    def joined(*functions, itself=lambda: None):
        threads = [threading.Thread(target=function) for function in functions]
        for thread in threads:
            thread.start()
        itself()
        for thread in threads:
            thread.join()

    assert explore(partial(counter, joined)).race.variable == "n"
    model = partial(counter, lambda first, second: joined(first, itself=second))
    found = explore(model)
    assert "MainThread" in (found.race.first.thread, found.race.second.thread)
    assert found.failure.token.startswith("s4-") and not replay(model, found.failure.token)
    assert explore(partial(counter, lambda first, second: joined(first) or second())).exhausted


def test_no_schedule_begins_a_tasklet_before_the_model_has_returned():
    def model():
        box = []
        spawn(lambda: box.pop())
        start(int)
        box.append(1)

    assert explore(model).exhausted


def test_async_code_beside_a_thread_is_not_called_exhausted():
    def beside_a_task(first, second):
        async def main():
            await asyncio.gather(asyncio.to_thread(first), task())

        async def task():
            second()

        spawn(main)

    assert not explore(partial(counter, beside_a_task), runs=50).exhausted


def test_a_switch_never_puts_an_old_value_back_in_a_closure():
    def model():
        n, lock = 0, threading.Lock()

        def add():
            nonlocal n
            locals()
            with lock:
                n += 1

        start(add, add)
        return lambda: n == 2

    assert explore(model).exhausted


def test_an_ordinary_run_is_not_traced_and_a_search_leaves_no_trace():
    before, seen = sys.gettrace(), []
    explore(counter)
    with Scheduler() as scheduler:
        start(lambda: seen.append(sys.gettrace()))
        scheduler.run()
    assert seen == [before]


def test_a_debuggers_trace_function_sees_the_threads_and_is_kept():
    called = set()

    def debugger(frame, event, argument):
        called.add(frame.f_code.co_name)

    before = sys.gettrace()
    sys.settrace(debugger)
    try:
        with pytest.raises(AssertionError, match="The race is on `n`"):
            assert_no_schedule_fails(counter)
        assert sys.gettrace() is debugger and "add" in called
    finally:
        sys.settrace(before)


PROGRAM = """
import sys, threading, shared

def add():
    with shared.lock if sys.argv[1:] else threading.Lock():
        shared.n += 1

threads = [threading.Thread(target=add) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(shared.n)
sys.exit(shared.n != 2)
"""


@pytest.fixture
def python(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "shared.py").write_text("import threading\nn, lock = 0, threading.Lock()\n")
    options = {"cwd": tmp_path, "text": True, "env": os.environ | {"PYTHONPATH": str(ROOT)}}
    return lambda *args: subprocess.run(
        [sys.executable, "-m", *args], capture_output=True, timeout=120, **options
    )


def test_the_command_fails_with_a_token_that_replays_and_saves_the_page(python, tmp_path):
    found = python("ipysched", "explore", "program.py", "--save", "race.html")
    assert found.returncode == 1 and "The race is on `shared.n`" in found.stdout
    assert (tmp_path / "race.html").exists()
    token = re.search(r"s4-\w+", found.stdout)[0]
    again = python("ipysched", "explore", "--replay", token, "program.py")
    assert (again.returncode, again.stdout) == (1, "1\n")
    mended = python("ipysched", "explore", "program.py", "locked")
    assert mended.returncode == 0 and "exhausted" in mended.stdout


def test_coverage_counts_the_lines_that_threads_run_under_explore(python):
    pytest.importorskip("coverage")
    found = python(
        "coverage", "run", "--include=./program.py", "-m", "ipysched", "explore", "program.py"
    )
    assert "The race is on" in found.stdout
    assert python("coverage", "report", "--format=total").stdout == "100\n"


def test_no_race_is_named_between_tasklets_that_hold_the_lock():
    def model():
        items, filled = [], Condition()

        def consume():
            with filled:
                if not items:
                    filled.wait()
                items.pop()

        def produce():
            for item in range(2):
                with filled:
                    items.append(item)
                    filled.notify_all()

        for function in consume, consume, produce:
            spawn(function)

    found = explore(model, preempt=True)
    assert isinstance(found.error, IndexError) and found.race is None
