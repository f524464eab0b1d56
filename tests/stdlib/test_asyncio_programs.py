"""Whole asyncio programs: CPython's tests, real libraries, and a file under `ipysched run`."""

import asyncio
import importlib.util
import json
import subprocess
import sys
import time
from textwrap import dedent

import pytest

from ipysched import Scheduler, now, spawn


@pytest.fixture
def command(tmp_path):
    """Runs a program with `ipysched run`, and gives the process and the text of its trace."""

    def run(program, *options):
        file, saved = tmp_path / "program.py", tmp_path / "trace.json"
        file.write_text(dedent(program))
        line = [sys.executable, "-m", "ipysched", "run", *options, "--save", saved, file]
        done = subprocess.run(line, capture_output=True, text=True, timeout=120)
        return done, json.dumps(json.loads(saved.read_text()))

    return run


def play(main, **options):
    with Scheduler(**options) as scheduler:
        tasklet = spawn(main)
        run = scheduler.run()
    assert run.status == "finished"
    return tasklet.result, run


@pytest.mark.parametrize(("clock", "delay"), [("wall", 0.01), ("virtual", 3600)])
def test_a_programs_loop_is_traced_on_either_clock(command, clock, delay):
    done, trace = command(
        f"""
        import asyncio, time

        async def fetch():
            await asyncio.sleep({delay})
            return await asyncio.to_thread(str.upper, "done")

        async def main():
            print(await asyncio.create_task(fetch(), name="my fetch"))
            raise SystemExit(3)

        asyncio.run(main())
        """,
        f"--clock={clock}",
    )
    assert (done.returncode, done.stdout, done.stderr) == (3, "DONE\n", "")
    assert "my fetch" in trace


def test_a_loop_that_a_daemon_thread_is_still_running_is_traced(command):
    done, trace = command("""
        import asyncio, threading

        async def greet():
            await asyncio.sleep(0.01)

        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(greet(), loop).result()
        """)
    assert (done.returncode, done.stderr) == (0, "")
    assert "greet" in trace


def test_an_interrupt_cancels_the_main_task_of_a_traced_program(command):
    done, trace = command("""
        import asyncio, signal

        async def waiter():
            asyncio.get_running_loop().call_soon(signal.raise_signal, signal.SIGINT)
            try:
                await asyncio.sleep(100)
            except asyncio.CancelledError:
                print("cancelled")
                raise

        asyncio.run(waiter())
        """)
    assert (done.returncode, done.stdout) == (130, "cancelled\n")
    assert "waiter" in trace


@pytest.mark.skipif(
    not importlib.util.find_spec("test.test_asyncio"), reason="this Python has no tests of its own"
)
def test_cpythons_tests_of_asyncio_pass_on_the_virtual_clock(command):
    done, _ = command(
        """
        import unittest

        names = "locks queues timeouts taskgroups waitfor".split()
        tests = [f"test.test_asyncio.test_{name}" for name in names]
        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromNames(tests).run(result)
        print(result.testsRun)
        for test, text in result.errors + result.failures:
            print(test, text)
        """,
        "--clock=virtual",
    )
    count, _, failures = done.stdout.partition("\n")
    assert (done.returncode, failures) == (0, "")
    assert int(count) > 150


def test_why_explains_a_slow_request_to_an_aiohttp_server():
    aiohttp = pytest.importorskip("aiohttp")
    from aiohttp import web

    async def main():
        database = asyncio.Lock()

        async def answer(request):
            asyncio.current_task().set_name(f"serve {request.path}")
            async with database:
                await asyncio.sleep(0.3 if request.path == "/report" else 0)
            return web.Response(text=request.path)

        async def get(path):
            async with client.get(f"http://127.0.0.1:{port}{path}") as response:
                return await response.text()

        server = web.ServerRunner(web.Server(answer))
        await server.setup()
        await web.TCPSite(server, "127.0.0.1", 0).start()
        port = server.addresses[0][1]
        async with aiohttp.ClientSession() as client:
            report = asyncio.create_task(get("/report"))
            while not database.locked():
                await asyncio.sleep(0.001)
            answers = [await get("/ping"), await report]
        await server.cleanup()
        return answers

    answers, run = play(main, clock="wall")
    assert answers == ["/ping", "/report"]
    assert "queued for database" in run.why("serve /ping")
    assert "database was held by serve /report" in run.why("serve /ping")


def test_tenacity_backs_off_in_virtual_time():
    tenacity = pytest.importorskip("tenacity")
    tries = []

    @tenacity.retry(wait=tenacity.wait_exponential(60), stop=tenacity.stop_after_delay(400))
    async def call():
        tries.append(now())
        raise ConnectionError

    with pytest.raises(tenacity.RetryError):
        play(call)
    assert tries == [0, 60, 180, 420]


def test_aiolimiter_keeps_to_its_rate():
    aiolimiter = pytest.importorskip("aiolimiter")

    async def main():
        limiter = aiolimiter.AsyncLimiter(2, 60)

        async def call():
            async with limiter:
                return now()

        return await asyncio.gather(*(call() for _ in range(4)))

    assert play(main)[0] == pytest.approx([0, 0, 30, 60])


def test_anyio_runs_its_task_groups_limiters_and_deadlines():
    anyio = pytest.importorskip("anyio")

    async def main():
        limiter, ends = anyio.CapacityLimiter(2), []

        async def job():
            async with limiter:
                await anyio.sleep(10)
            ends.append(now())

        with anyio.move_on_after(25):
            async with anyio.create_task_group() as group:
                for _ in range(5):
                    group.start_soon(job)
        return ends, now()

    assert play(main)[0] == ([10, 10, 20, 20], 25)


def test_async_lru_shares_one_call_and_forgets_it_in_time():
    async_lru = pytest.importorskip("async_lru")
    calls = []

    @async_lru.alru_cache(ttl=3600)
    async def load():
        calls.append(now())
        await asyncio.sleep(1)

    async def main():
        await asyncio.gather(load(), load())
        await asyncio.sleep(4000)
        await load()

    play(main)
    assert calls == [0, 4001]


def test_a_step_that_computes_for_long_on_the_wall_clock_blocks_its_loop():
    async def crunch():
        end = time.perf_counter() + 0.15
        while time.perf_counter() < end:
            pass

    async def main():
        await asyncio.gather(asyncio.sleep(0.02), crunch())

    run = play(main, clock="wall")[1]
    assert ("blocked loop", ("crunch",)) in [(each.kind, each.names) for each in run.findings]
    assert run.jobs.set_index("name").wait["sleep"] > 0


def test_explore_takes_the_simplest_program_in_a_new_process(tmp_path):
    file = tmp_path / "program.py"
    file.write_text("import asyncio\nasyncio.run(asyncio.sleep(1))\n")
    line = [sys.executable, "-m", "ipysched", "explore", file]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert "exhausted after 1 run" in done.stdout
