"""asyncio's tasks as lanes: what the trace says of them, and how they mix with the rest."""

import asyncio
import gc
import linecache
import queue
import random
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
import weakref
from asyncio import get_running_loop
from asyncio.proactor_events import BaseProactorEventLoop
from contextlib import asynccontextmanager, suppress
from functools import partial

import pytest
from support.models import kinds_found

from ipysched import (
    Channel,
    Limits,
    Lock,
    Scheduler,
    arrivals,
    compare,
    explore,
    now,
    sleep,
    spawn,
    unsimulated,
    work,
)

WAYS = {
    "asyncio.run": lambda main: spawn(lambda: asyncio.run(main()), name="caller"),
    "async tasklet": lambda main: spawn(main),
}


@pytest.fixture(params=WAYS)
def start(request):
    return WAYS[request.param]


@pytest.fixture
def play(start):
    def play(main, **options):
        with Scheduler(**options) as scheduler:
            start(main)
            return scheduler.run()

    return play


def code_at(text):
    """Return the code at the first line of this file that a text names."""
    number = text.split("test_asyncio.py, line ")[1].split(")")[0]
    return linecache.getline(__file__, int(number)).strip()


def test_importing_ipysched_and_running_a_model_does_not_import_asyncio():
    code = (
        "import sys, ipysched as s\n"
        "async def rest(): await s.sleep(1)\n"
        "with s.Scheduler() as scheduler: s.spawn(rest); scheduler.advance()\n"
        "assert 'asyncio' not in sys.modules\n"
        "async def late():\n    import asyncio\n    await asyncio.sleep(3600)\n"
        "with s.Scheduler() as scheduler: s.spawn(late); scheduler.advance()\n"
        "assert scheduler.now == 3600"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_a_task_is_a_lane_under_its_name_or_else_its_functions(play):
    async def fetch(delay):
        await asyncio.sleep(delay)

    async def main():
        await asyncio.gather(fetch(3600), fetch(1), asyncio.create_task(fetch(2), name="mine"))

    run = play(main)
    jobs = run.jobs.set_index("name")
    assert dict(jobs.latency.drop("caller", errors="ignore")) == {
        "main": 3600,
        "mine": 2,
        "fetch": 3600,
        "fetch#2": 1,
    }
    assert run.status == "finished"
    assert run.resources.capacity["loop"] == 1
    assert not run.findings


def test_a_task_that_is_renamed_leaves_no_gap_in_the_numbers(play):
    async def fetch(name=None):
        if name:
            asyncio.current_task().set_name(name)

    async def main():
        first = asyncio.create_task(fetch(), name="first")
        await asyncio.gather(first, fetch(), asyncio.Task(fetch(), name="direct"), fetch("last"))
        await asyncio.create_task(fetch())

    names = {*play(main).jobs.name} - {"caller", "main"}
    assert names == {"first", "direct", "last", "fetch", "fetch#2"}


def test_sleeps_and_timers_keep_their_order_when_debugging_begins_among_them(play):
    log = []

    async def sleeper(delay):
        await asyncio.sleep(delay)
        log.append(now())

    async def main():
        loop, early = get_running_loop(), asyncio.gather(sleeper(2), sleeper(5))
        await asyncio.sleep(1)
        loop.set_debug(True)
        loop.call_later(2, log.append, 3)
        assert "created at" in repr(loop.create_future())
        await asyncio.gather(early, sleeper(3))

    assert play(main).now == 5
    assert log == [2, 3, 4, 5]


def test_a_sleep_that_began_in_a_run_ends_on_the_standard_loop():
    def begin():
        loop = asyncio.new_event_loop()
        loop.set_debug(False)
        task = loop.create_task(asyncio.sleep(1, "rested"))
        loop.run_until_complete(asyncio.sleep(0.5))
        return loop, task

    with Scheduler() as scheduler:
        maker = spawn(begin)
        scheduler.run()
    loop, task = maker.result
    assert loop.run_until_complete(asyncio.wait_for(task, 60)) == "rested"
    loop.close()


def test_a_wait_is_at_the_users_line_on_the_users_semaphore(play):
    @asynccontextmanager
    async def connection(pool):
        async with pool:
            yield

    async def request(pool):
        async with connection(pool):
            await asyncio.sleep(2)

    async def main():
        pool = asyncio.Semaphore(2)
        await asyncio.gather(*(request(pool) for _ in range(3)))

    run = play(main)
    why = run.why("request#3")
    assert "took 4, from 0 to 4: 2 queued for pool and 2 asleep" in why
    assert "pool was held by request from 0 to 2 and request#2 from 0 to 2" in why
    assert code_at(why) == "async with pool:"
    assert "main waited for request#3 to end from 0 to 4" in run.why("main")
    row = run.resources.loc["pool"]
    assert (row.capacity, row.served, row.utilisation) == (2, 3, 0.75)


def test_each_wait_is_at_the_innermost_line_of_the_users_as_python_has_it(play):
    expected = []

    def noted(awaitable):
        expected.append(sys._getframe(1).f_lineno)
        return awaitable

    def timer():
        future = get_running_loop().create_future()
        get_running_loop().call_later(1, future.set_result, None)
        return future

    async def wander(dice, depth):
        for _ in range(3):
            way = dice.randrange(4 if depth else 3)
            if way == 0:
                await noted(asyncio.sleep(1))
            elif way == 1:
                await noted(timer())
            elif way == 2:
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await noted(asyncio.Queue().get())
            else:
                await wander(dice, depth - 1)

    async def walker():
        for seed in range(12):
            await wander(random.Random(seed), 3)

    async def main():
        await asyncio.create_task(walker())

    run = play(main)
    seen = [run.why("walker", at=time + 0.5) for time in range(len(expected))]
    assert [int(re.search(r"line (\d+)", text)[1]) for text in seen] == expected
    assert len(set(expected)) == 3


def test_a_task_in_a_queue_has_the_same_text_in_every_run(play):
    async def main():
        for each in asyncio.as_completed([asyncio.sleep(1)]):
            await each

    assert play(main).messages.text.tolist() == ["Task"]


def test_a_queue_shows_how_long_its_items_waited(play):
    async def main():
        jobs = asyncio.Queue()

        async def worker():
            while True:
                await jobs.get()
                await asyncio.sleep(1)
                jobs.task_done()

        task = asyncio.create_task(worker())
        await asyncio.sleep(1)
        for job in range(3):
            jobs.put_nowait(job)
        await jobs.join()
        task.cancel()

    row = play(main).resources.loc["jobs"]
    assert (row.served, row.mean_wait) == (3, 1)


def test_an_item_that_a_full_queue_turns_away_is_abandoned(play):
    async def main():
        jobs = asyncio.Queue(1)
        jobs.put_nowait(1)
        with pytest.raises(asyncio.QueueFull):
            jobs.put_nowait(2)

    row = play(main).resources.loc["jobs"]
    assert (row.capacity, row.queued, row.abandoned) == (1, 1, 1)


def test_what_has_no_variable_at_hand_is_named_after_what_it_serves(play):
    class Shop:
        def __init__(self):
            self.orders = asyncio.Queue()

    async def main():
        shop, gate, replies = Shop(), asyncio.Barrier(2), asyncio.Queue()
        get_running_loop().call_later(1, replies.put_nowait, "reply")
        await asyncio.create_task(replies.get())
        for each in asyncio.as_completed([gate.wait(), gate.wait()]):
            await each
        shop.orders.put_nowait("order")
        get_running_loop().call_later(5, shop.orders.task_done)
        await shop.orders.join()

    run = play(main)
    assert {"replies", "as_completed", "gate's lock"} <= {*run.resources.index}
    assert "shop.orders.join() from 1 to 6" in run.why("main")


def test_wait_for_ends_by_its_task_and_not_by_a_callback(play):
    async def main():
        await asyncio.wait_for(asyncio.create_task(asyncio.sleep(1)), 2)

    assert "callbacks" not in play(main).order


def test_a_loop_of_another_make_is_refused_with_its_line():
    uvloop = pytest.importorskip("uvloop")
    signal.set_wakeup_fd(wakeup := signal.set_wakeup_fd(-1))
    with Scheduler() as scheduler, pytest.raises(RuntimeError, match="cannot be traced") as raised:
        spawn(lambda: uvloop.run(asyncio.sleep(3600)))
        scheduler.run()
    assert "uvloop.run" in code_at(str(raised.value))
    assert signal.set_wakeup_fd(wakeup) == wakeup


def test_a_loop_on_the_wall_clock_can_be_given_timers_between_its_runs():
    with Scheduler(clock="wall"):
        loop = asyncio.new_event_loop()
        loop.run_until_complete(asyncio.sleep(0))
        rung = loop.create_future()
        loop.call_later(0.001, rung.set_result, "rung")
        assert loop.run_until_complete(rung) == "rung"
        loop.close()


def test_a_queue_of_the_programs_own_kind_keeps_its_rule_and_its_items_waits(play):
    class Longest(asyncio.Queue):
        def _get(self):
            self._queue.remove(item := max(self._queue, key=len))
            return item

    async def main():
        words = Longest(2)
        filling = asyncio.gather(*map(words.put, ["a", "ccc", "bb"]))
        for _ in range(3):
            await asyncio.sleep(1)
            await words.get()
        await filling

    messages = play(main).messages
    assert dict(zip(messages.text, messages.started, strict=True)) == {
        "'ccc'": 1,
        "'bb'": 2,
        "'a'": 3,
    }


def test_a_wait_that_times_out_is_abandoned(play):
    async def main():
        lock = asyncio.Lock()
        await lock.acquire()
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(5):
                await lock.acquire()

    run = play(main)
    assert "when its timeout ran out" in run.why("main")
    assert run.resources.abandoned["lock"] == 1


def test_locks_taken_in_opposite_orders_are_a_deadlock_with_its_cycle(play):
    async def main():
        left, right = asyncio.Lock(), asyncio.Lock()

        async def one():
            async with left:
                await asyncio.sleep(1)
                await right.acquire()

        async def other():
            async with right:
                await asyncio.sleep(1)
                await left.acquire()

        await asyncio.gather(one(), other())

    run = play(main)
    assert run.status == "blocked"
    assert run.findings[0].cycle == (("one", "right"), ("other", "left"))


def test_a_blocking_sleep_is_a_finding_and_keeps_a_sleeper_ready(play):
    async def report():
        time.sleep(3)

    async def quick():
        await asyncio.sleep(1)

    async def main():
        await asyncio.gather(quick(), report())

    run = play(main)
    assert kinds_found(run) == ["blocked loop"]
    assert "report held the event loop for 3" in run.findings[0].text
    assert code_at(run.findings[0].text) == "time.sleep(3)"
    assert "2 waiting for a worker and 1 asleep" in run.why("quick")
    assert "report had a worker already, and kept it until 3" in run.why("quick")


async def by_thread():
    await asyncio.to_thread(time.sleep, 1)


async def by_timeout():
    with suppress(TimeoutError):
        async with asyncio.timeout(1):
            await asyncio.Event().wait()


async def by_children():
    await asyncio.gather(asyncio.sleep(0.5))


@pytest.mark.parametrize(
    "waiter, news",
    [(by_thread, "sleep ended"), (by_timeout, "its timeout ran out"), (by_children, "sleep ended")],
)
@pytest.mark.parametrize("awaited", [False, True])
def test_a_wake_that_a_busy_loop_delays_is_not_dated_as_its_cause(play, waiter, news, awaited):
    async def hog():
        await asyncio.sleep(0.5)
        await asyncio.sleep(0)
        await work(3) if awaited else time.sleep(3)

    async def main():
        await asyncio.gather(waiter(), hog())

    why = play(main).why(waiter.__name__)
    assert f"became ready at 3.5, when its loop heard that {news}." in why
    assert "The loop heard nothing from 0.5 to 3.5, while hog held it" in why


def test_in_real_time_a_step_that_computes_keeps_a_sleeper_ready_and_a_reader_waiting(play):
    async def sleeper():
        await asyncio.sleep(0.02)

    async def reader(stream):
        await stream.readline()

    async def cruncher(other_end):
        other_end.send(b"\n")
        end = time.perf_counter() + 0.12
        while time.perf_counter() < end:
            pass

    async def main():
        one_end, other_end = socket.socketpair()
        with other_end:
            stream, writer = await asyncio.open_connection(sock=one_end)
            await asyncio.gather(sleeper(), reader(stream), cruncher(other_end))
            writer.close()

    run = play(main, clock="wall")
    assert run.why("sleeper").claims[0].parts["asleep"] == pytest.approx(0.02, abs=0.02)
    assert re.search(r"cruncher.* ran instead", run.why("sleeper"))
    assert "while cruncher held it" in run.why("reader")


def test_a_stall_that_delayed_nothing_is_not_given_as_a_cause(play):
    async def hog():
        time.sleep(0.5)

    async def main():
        await asyncio.gather(by_timeout(), hog())

    assert play(main).why("by_timeout").endswith("at 1, when its timeout ran out.")


def test_a_call_that_holds_the_loop_for_good_is_a_finding(play):
    async def main():
        results = queue.Queue()
        get_running_loop().call_later(1, results.put, 7)
        results.get()

    run = play(main)
    (finding,) = [each for each in run.findings if each.kind == "blocked loop"]
    assert run.status == "blocked"
    assert "main held the event loop for good" in finding.text
    assert code_at(finding.text) == "results.get()"


def test_a_threads_lock_that_is_held_across_an_await_is_a_deadlock(play):
    async def update(lock):
        with lock:
            await asyncio.sleep(1)

    async def main():
        lock = threading.Lock()
        await asyncio.gather(update(lock), update(lock))

    deadlock, _ = findings = play(main).findings
    assert [each.kind for each in findings] == ["deadlock", "blocked loop"]
    assert "update#2 waits for lock, held by update" in deadlock.text


def test_a_task_that_only_awaits_is_explained_by_its_longest_await(play):
    async def main():
        await asyncio.sleep(1)
        await asyncio.sleep(5)
        await asyncio.sleep(2)

    why = play(main).why("main")
    assert "main was asleep from 1 to 6" in why
    assert code_at(why) == "await asyncio.sleep(5)"


def test_the_tasks_of_as_completed_are_jobs_and_wake_its_caller(play):
    async def fetch(seconds):
        await asyncio.sleep(seconds)

    async def main():
        for each in asyncio.as_completed([asyncio.create_task(fetch(d)) for d in (3, 1)]):
            await each

    run = play(main)
    assert run.jobs.set_index("name").latency[["fetch", "fetch#2"]].tolist() == [3, 1]
    assert "main became ready at 3, when fetch sent on as_completed" in run.why("main")


def test_a_threads_lock_that_a_task_waits_for_holds_the_loop(play):
    lock, ticks = threading.Lock(), []

    def hold():
        with lock:
            time.sleep(2)

    async def main():
        get_running_loop().call_later(1.5, lambda: ticks.append(now()))
        threading.Thread(target=hold).start()
        await asyncio.sleep(1)
        with lock:
            pass
        await asyncio.sleep(1)

    assert kinds_found(play(main)) == ["blocked loop"]
    assert ticks == [2]


@pytest.mark.parametrize("kept", [True, False])
def test_an_exception_that_nobody_asks_for_is_a_finding(play, kept):
    tasks = []

    async def fail():
        raise KeyError("id")

    async def main():
        get_running_loop().set_exception_handler(lambda *args: None)
        tasks.append(asyncio.create_task(fail(), name="forgotten"))
        with pytest.raises(KeyError):
            await asyncio.create_task(fail(), name="awaited")
        if not kept:
            tasks.clear()
            gc.collect()

    (finding,) = play(main).findings
    assert (finding.kind, finding.names) == ("unseen exception", ("forgotten",))
    assert code_at(finding.text) == 'raise KeyError("id")'


def test_to_thread_runs_on_simulated_threads_beside_the_loop(play):
    seen = []

    def slow():
        time.sleep(100)
        return threading.current_thread() is threading.main_thread()

    async def main():
        loop = get_running_loop()
        seen.extend(await asyncio.gather(asyncio.to_thread(slow), loop.run_in_executor(None, slow)))

    run = play(main)
    assert (run.status, run.now, seen, kinds_found(run)) == ("finished", 100, [False, False], [])
    assert "for slow#2 to end from 0 to 100" in run.why("to_thread")
    jobs = {name for name in run.jobs.name if "_do_shutdown" not in name}
    assert jobs - {"caller"} == {"main", "to_thread", "slow", "slow#2"}


def test_a_thread_can_have_a_loop_of_its_own_and_be_sent_work(play):
    async def main():
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        sent = asyncio.run_coroutine_threadsafe(asyncio.sleep(5, "done"), loop)
        assert await asyncio.wrap_future(sent) == "done"
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()

    run = play(main)
    assert (run.status, run.now) == ("finished", 5)
    assert {"loop", "loop#2"} <= {*run.resources.index}


def test_a_real_thread_can_wake_a_loop_on_the_virtual_clock(play):
    def answer(loop, future):
        time.sleep(0.01)
        loop.call_soon_threadsafe(future.set_result, None)

    async def main():
        future = get_running_loop().create_future()
        with unsimulated():
            threading.Thread(target=answer, args=(future.get_loop(), future)).start()
        await future

    assert play(main).status == "finished"


def test_in_a_task_our_operations_start_when_awaited(start):
    channel, got = Channel(), []

    def send():
        sleep(5)
        channel.send("late")

    async def main():
        await asyncio.gather(sleep(1), sleep(2))
        await work(1)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(channel.receive(), 1)
        got.extend([now(), await channel.receive(), now()])

    with Scheduler() as scheduler:
        start(main)
        spawn(send)
        assert not scheduler.run().findings
    assert got == [4, "late", 5]


def test_a_cancelled_task_gives_back_our_lock(play):
    async def main():
        lock = Lock("ours")
        async with lock:
            waiter = asyncio.ensure_future(lock.acquire())
            await asyncio.sleep(1)
        waiter.cancel()
        await lock.acquire()

    assert play(main).status == "finished"


def test_a_missing_await_in_a_task_names_its_line(play):
    async def main():
        await asyncio.sleep(1)
        work(1)

    with pytest.raises(RuntimeError, match="did not await") as raised:
        play(main)
    assert code_at(str(raised.value)) == "work(1)"


def test_async_tasklets_share_a_loop_and_can_be_joined_and_killed():
    queue, log = asyncio.Queue(), []

    async def take():
        return await queue.get()

    async def linger():
        try:
            await asyncio.Event().wait()
        finally:
            log.append(now())

    def boss():
        taker, lingerer = spawn(take), spawn(linger)
        sleep(1)
        queue.put_nowait("item")
        log.append(taker.join())
        lingerer.kill()

    with Scheduler() as scheduler:
        spawn(boss)
        assert scheduler.run().status == "finished"
    assert log == ["item", 1]


class Service:
    """Its use of asyncio cannot be told from the tasklet's own code."""

    async def handle(self):
        async with asyncio.timeout(100):
            time.sleep(3)
            await asyncio.sleep(0)


def test_a_tasklet_that_arrives_at_a_blocked_loop_waits_for_it():
    async def request():
        await Service().handle()

    with Scheduler() as scheduler:
        arrivals(request, gaps=[1, 1, 1])
        run = scheduler.run()
    assert [*run.jobs.busy] == [3, 3, 3]
    assert run.now == 10


def test_an_exception_in_an_async_tasklet_ends_the_run(play):
    async def main():
        await asyncio.sleep(1)
        raise KeyError("id")

    with pytest.raises(KeyError):
        play(main)


def test_a_run_pauses_at_any_step_and_unwinds_its_tasks_when_closed(start):
    ended = []

    async def tick(name):
        try:
            while True:
                await asyncio.sleep(1)
                time.sleep(0.25)
        finally:
            ended.append(name)

    async def main():
        await asyncio.gather(tick("a"), tick("b"))

    with Scheduler() as scheduler:
        start(main)
        whole = scheduler.run(steps=12)
    for until in 1.1, 2:
        ended.clear()
        with Scheduler() as scheduler:
            start(main)
            for _ in range(5):
                scheduler.run(steps=1)
            run = scheduler.run(until=until)
            assert asyncio._get_running_loop() is None
            assert run.order == whole.order[: run.steps]
        assert sorted(ended) == ["a", "b"]


@pytest.mark.parametrize("through", [lambda task: task, asyncio.gather])
def test_tasks_that_await_each_other_are_a_deadlock_and_end_in_silence(play, through, caplog):
    async def wait_for_task(number):
        try:
            await through(tasks[number])
        finally:
            ended.append(number)

    async def main():
        tasks.extend(asyncio.create_task(wait_for_task(number)) for number in (1, 0))
        await tasks[0]

    tasks, ended = [], []
    with warnings.catch_warnings(action="error"):
        (finding,) = play(main).findings
    assert {name for name, _ in finding.cycle} == {"wait_for_task", "wait_for_task#2"}
    assert sorted(ended) == [0, 1]
    tasks.clear()
    gc.collect()
    assert not caplog.records


def test_killing_the_caller_of_asyncio_run_cancels_its_tasks():
    with Scheduler() as scheduler:
        caller = spawn(asyncio.run, asyncio.sleep(100))
        spawn(caller.kill, at=1)
        run = scheduler.run()
    assert (run.status, run.now) == ("finished", 1)
    assert dict(zip(run.jobs.name, run.jobs.outcome, strict=True))["sleep"] == "abandoned"


def test_a_socket_under_the_virtual_clock_is_refused_though_the_error_is_swallowed(play):
    async def main():
        try:
            await asyncio.start_server(print, "127.0.0.1", 0)
        except Exception:
            await asyncio.sleep(1)

    with pytest.raises(RuntimeError, match="Use --clock wall") as raised:
        play(main)
    assert "start_server" in code_at(str(raised.value))


def test_a_daemons_loop_does_not_keep_a_blocked_run_going():
    async def beat():
        while True:
            await asyncio.sleep(1)

    with Scheduler(limits=Limits(patience=50)) as scheduler:
        spawn(asyncio.run, beat(), daemon=True)
        spawn(Channel().receive)
        assert scheduler.run().status == "blocked"


def test_under_the_wall_clock_sockets_and_subprocesses_are_real(play):
    async def shout(reader, writer):
        writer.write((await reader.read()).upper())
        writer.close()

    async def main():
        child = await asyncio.create_subprocess_exec(sys.executable, "-c", "print('hi')", stdout=-1)
        text, _ = await child.communicate()
        async with await asyncio.start_server(shout, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(text)
            writer.write_eof()
            assert (await reader.read()).strip() == b"HI"
            writer.close()

    run = play(main, clock="wall")
    assert run.status == "finished"
    assert "shout" in run.order


async def handles_show_their_class(log):
    loop = get_running_loop()
    for handle in loop.call_soon(print), loop.call_later(1, print):
        log(repr(handle).split()[0])
        handle.cancel()


async def values_go_with_their_last_reference(log):
    async def make():
        return set()

    task = asyncio.create_task(make())
    value = weakref.ref(await task)
    async with asyncio.Lock():
        del task
    await asyncio.sleep(0)
    log(value())


async def a_signal_reaches_its_handler(log):
    stop, loop = asyncio.Event(), get_running_loop()
    loop.add_signal_handler(signal.SIGUSR1, stop.set)
    loop.call_later(0.001, signal.raise_signal, signal.SIGUSR1)
    log(await stop.wait())
    loop.remove_signal_handler(signal.SIGUSR1)


async def the_loop_runs_from_the_first_step(log):
    log(get_running_loop().is_running())


async def ticks(log):
    try:
        yield
    finally:
        await asyncio.sleep(0)
        log("closed")


async def a_generator_that_is_left_is_closed(log):
    async for _ in ticks(log):
        break
    for _ in range(5):
        await PAUSE()


PAUSE = partial(asyncio.sleep, 0)


@pytest.mark.parametrize(
    "program",
    [
        handles_show_their_class,
        values_go_with_their_last_reference,
        a_signal_reaches_its_handler,
        the_loop_runs_from_the_first_step,
        a_generator_that_is_left_is_closed,
    ],
)
def test_a_program_sees_what_it_would_on_the_standard_loop(play, program):
    standard, traced = [], []
    asyncio.run(program(standard.append))
    assert play(partial(program, traced.append)).status == "finished"
    assert traced == standard != []


def test_a_loop_made_in_a_run_is_a_standard_one_afterwards():
    with Scheduler() as scheduler:
        maker = spawn(asyncio.new_event_loop)
        scheduler.run()
    loop = maker.result
    assert loop.run_until_complete(asyncio.sleep(0.001, "real")) == "real"
    assert abs(loop.time() - time.monotonic()) < 60
    loop.close()


@pytest.mark.skipif(sys.version_info < (3, 12), reason="eager tasks came with Python 3.12")
def test_an_eager_task_has_its_own_lane_and_holds(play):
    async def hold(lock):
        async with lock:
            await asyncio.sleep(1)

    async def main():
        get_running_loop().set_task_factory(asyncio.eager_task_factory)
        lock = asyncio.Lock()
        await asyncio.gather(hold(lock), hold(lock))

    assert "lock was held by hold from 0 to 1" in play(main).why("hold#2")


@pytest.mark.parametrize("way", [*WAYS.values(), lambda main: asyncio.run(main())])
def test_compare_tries_another_size_of_pool(way):
    def model(size):
        async def request(pool):
            async with pool:
                await asyncio.sleep(1)

        async def main():
            pool = asyncio.Semaphore(size)
            await asyncio.gather(*(request(pool) for _ in range(4)))

        way(main)

    waits = compare(model, size=[1, 4]).resources.mean_wait
    assert [*waits.xs("pool", level=-1)] == [1.5, 0]


def shop(start, guarded):
    stock, lock = [1], asyncio.Lock()

    async def buy(delay):
        await asyncio.sleep(delay)
        async with lock if guarded else asyncio.Lock():
            if stock[0]:
                await asyncio.sleep(1)
                stock[0] -= 1

    async def main():
        await asyncio.gather(buy(0), late())

    async def late():
        await asyncio.sleep(0.5)
        await buy(0.5)

    start(main)
    return lambda: stock[0] >= 0


def test_explore_finds_a_check_and_an_act_with_an_await_between(start):
    found = explore(lambda: shop(start, guarded=False))
    assert found.failure
    assert found.runs > 1
    assert explore(lambda: shop(start, guarded=True)).exhausted


def test_explore_finds_a_timeout_that_is_due_with_its_result(start):
    async def main():
        slow = asyncio.create_task(asyncio.sleep(1))
        await asyncio.sleep(0)
        async with asyncio.timeout(1):
            await asyncio.shield(slow)

    outcomes = set()

    async def noted():
        try:
            outcomes.add(await main())
        except TimeoutError:
            outcomes.add("timed out")

    assert explore(lambda: start(noted) and None).exhausted
    assert outcomes == {None, "timed out"}


def test_explore_keeps_the_order_that_asyncio_promises(start):
    def model():
        log = []

        async def note(name):
            for _ in range(2):
                log.append(name)
                await asyncio.sleep(0)

        async def main():
            await asyncio.gather(*map(note, "abc"))

        start(main)
        return lambda: "".join(log) == "abcabc"

    assert explore(model).exhausted


def test_task_can_block_again_and_again_in_one_step():
    async def main():
        for _ in range(3):
            threading.Timer(1, (rung := threading.Event()).set).start()
            rung.wait()

    with Scheduler() as scheduler:
        spawn(lambda: asyncio.run(main()))
        run = scheduler.run()
    assert (run.status, run.now) == ("finished", 3)


def test_the_name_asyncio_in_a_tasklet_does_not_change_its_schedule():
    async def job():
        with suppress(asyncio.CancelledError):
            await work(1)

    with Scheduler(workers=3) as scheduler:
        for _ in range(3):
            spawn(job)
        run = scheduler.run()
    assert run.now == 1
    assert "loop" not in run.resources.index


def test_a_tasklet_keeps_our_lock_when_it_moves_to_the_loop():
    lock, entered = Lock("ours"), []

    async def hold():
        async with lock:
            entered.append(now())
            await asyncio.sleep(1)

    with Scheduler() as scheduler:
        spawn(hold), spawn(hold)
        assert scheduler.run().status == "finished"
    assert entered == [0, 1]


def test_our_operation_can_be_a_task_in_a_tasklets_first_statement(play):
    async def main():
        await asyncio.create_task(sleep(2))

    assert play(main).now == 2


def test_the_loop_is_asyncios_own(play):
    seen = []

    async def main():
        loop = get_running_loop()
        await asyncio.sleep(1)
        seen.extend([type(loop.call_soon(int)), type(loop.call_later(1, int))])
        frame = sys._getframe()
        while frame.f_code.co_name != "_run_once":
            frame = frame.f_back
        seen.append(frame.f_code)

    play(main)
    assert seen == [asyncio.Handle, asyncio.TimerHandle, asyncio.BaseEventLoop._run_once.__code__]


@pytest.mark.parametrize("timeout", [float("inf"), 1e300])
def test_an_endless_timeout_never_fires(play, timeout):
    async def main():
        rung = asyncio.Event()
        threading.Timer(1, get_running_loop().call_soon_threadsafe, [rung.set]).start()
        await asyncio.wait_for(rung.wait(), timeout)

    run = play(main)
    assert (run.status, run.now) == ("finished", 1)


def test_a_sleep_for_nan_does_as_on_the_standard_loop(play):
    async def main():
        try:
            outcomes.append(await asyncio.sleep(float("nan"), "returned"))
        except ValueError:
            outcomes.append("refused")

    outcomes = []
    asyncio.run(main())
    assert play(main).now == 0
    assert outcomes[1:] == outcomes[:1]


@pytest.mark.parametrize(
    ("set_later", "heard_at"),
    [(lambda call: threading.Timer(1, call).start(), 5), (lambda call: spawn(call, at=1), 1)],
    ids=["thread", "tasklet"],
)
def test_a_call_that_is_not_threadsafe_wakes_the_loop_only_from_a_tasklet(
    play, set_later, heard_at
):
    async def main():
        rung = asyncio.Event()
        get_running_loop().call_later(5, int)
        set_later(rung.set)
        await rung.wait()

    assert play(main).now == heard_at


@pytest.mark.parametrize("until", [None, 0.5])
def test_locks_and_queues_can_be_used_in_one_run_after_another(start, until):
    permits, lock, jobs = asyncio.Semaphore(1), asyncio.Lock(), asyncio.Queue()

    async def hold(thing):
        async with thing:
            await asyncio.sleep(1)

    async def main():
        get_running_loop().call_later(1, jobs.put_nowait, "job")
        await asyncio.gather(jobs.get(), *map(hold, [permits, permits, lock, lock]))

    for end in until, None:
        with Scheduler() as scheduler:
            start(main)
            run = scheduler.run(until=end)
    assert (run.status, run.now) == ("finished", 2)


def test_within_one_run_a_lock_still_belongs_to_its_first_loop():
    lock = asyncio.Lock()

    async def hold():
        async with lock:
            await asyncio.sleep(1)

    async def main():
        await asyncio.gather(hold(), hold())

    with Scheduler() as scheduler, pytest.raises(RuntimeError, match="different event loop"):
        spawn(lambda: [asyncio.run(main()) for _ in range(2)])
        scheduler.run()


class Proactor:
    """As much of Windows' proactor as a loop with no sockets needs."""

    def set_loop(self, loop):
        self.loop = loop

    def select(self, timeout):
        return []

    def recv(self, connection, size):
        return self.loop.create_future()

    def close(self):
        self.loop = None


class ProactorLoop(BaseProactorEventLoop):
    def run_forever(self):
        self.call_soon(self._loop_self_reading)
        super().run_forever()


@pytest.mark.parametrize("clock", ["virtual", "wall"])
def test_a_proactor_loop_runs(clock):
    def caller():
        with asyncio.Runner(loop_factory=lambda: ProactorLoop(Proactor())) as runner:
            return runner.run(asyncio.sleep(0.001, "rested"))

    with Scheduler(clock=clock) as scheduler:
        tasklet = spawn(caller)
        run = scheduler.run()
    assert tasklet.result == "rested"
    assert "caller waited for sleep to end" in run.why("caller")
