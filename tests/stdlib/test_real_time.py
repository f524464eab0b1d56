"""Runs that meet real things: blocking calls, real threads, processes and long computing."""

import asyncio
import fcntl
import multiprocessing
import os
import queue
import select
import selectors
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from multiprocessing.pool import ThreadPool
from threading import Thread, Timer

import pytest
from support.models import kinds_found

from ipysched import Agent, Dispatcher, Scheduler, explore, now, spawn, unsimulated
from ipysched.host.collector import frames_of_threads
from ipysched.trace.stops import OUT_OF_TIME

BIG = 2_000_000  # bytes; more than a pipe or a socket holds


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def pipe(keep):
    reading, writing = os.pipe()
    return keep(open(reading, "rb")), keep(open(writing, "wb", 0))


@pytest.fixture
def pair(keep):
    return [*map(keep, socket.socketpair())]


def run_of(function, **options):
    with Scheduler(**options) as scheduler:
        main = spawn(function, name="main")
        return scheduler.run(), main.result


def released(wait, release, after=0.02, **options):
    """Run a wait that only another simulated thread can end."""
    return run_of(lambda: Timer(after, release).start() or wait(), **options)


def selected(file):
    with selectors.DefaultSelector() as selector:
        selector.register(file, selectors.EVENT_READ)
        return selector.select() and file.readline()


PIPE_WAITS = {
    "readline": lambda file: file.readline(),
    "iteration": lambda file: next(file),
    "read": lambda file: os.read(file.fileno(), 9),
    "select": lambda file: select.select([file], [], [], 60)[0] and file.readline(),
    "selectors": selected,
}


@pytest.mark.parametrize("wait", PIPE_WAITS)
def test_wait_for_a_pipe_ends_when_a_simulated_thread_writes(pipe, wait):
    run, got = released(lambda: PIPE_WAITS[wait](pipe[0]), lambda: pipe[1].write(b"hi\n"))
    assert (run.status, run.now, got) == ("finished", 0.02, b"hi\n")
    (finding,) = run.findings
    assert finding.kind == "real time" and "test_real_time.py, line" in finding.text
    assert "main waited for a real call" in run.why("main")
    assert "when that call had returned" in run.why("main")


@pytest.mark.parametrize("clock", ["virtual", "wall"])
@pytest.mark.parametrize("timeout", [None, 60])
def test_wait_for_a_socket_ends_when_a_simulated_thread_sends(pair, keep, clock, timeout):
    pair[0].settimeout(timeout)
    file = keep(pair[0].makefile())
    assert released(file.readline, lambda: pair[1].send(b"hi\n"), clock=clock)[1] == "hi\n"


def test_wait_for_a_file_lock_or_a_process_or_its_pipe(keep, tmp_path):
    mine, theirs = (keep(open(tmp_path / "lock", "w")) for _ in range(2))  # noqa: SIM115
    fcntl.flock(theirs, fcntl.LOCK_EX)
    assert released(lambda: fcntl.flock(mine, fcntl.LOCK_EX) or now(), theirs.close)[1] == 0.02
    child = keep(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
    assert released(child.wait, child.stdin.close)[1] == 0
    near, far = map(keep, multiprocessing.Pipe())
    assert released(near.recv, lambda: far.send("hi"))[1] == "hi"


@pytest.mark.parametrize("how", ["write", "os.write", "send", "sendall"])
def test_write_into_a_full_buffer_is_whole(pipe, pair, keep, how):
    write, file = {
        "write": (lambda data: pipe[1].write(data), pipe[0]),
        "os.write": (lambda data: os.write(pipe[1].fileno(), data), pipe[0]),
        "send": (lambda data: pair[1].send(data), keep(pair[0].makefile("rb"))),
        "sendall": (lambda data: pair[1].sendall(data) or BIG, keep(pair[0].makefile("rb"))),
    }[how]
    data, got = os.urandom(BIG), []

    def main():
        Thread(target=lambda: got.append(file.read(BIG))).start()
        return write(data)

    assert (run_of(main)[1], got) == (BIG, [data])


def test_two_threads_can_open_the_ends_of_a_fifo(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    assert released(fifo.read_text, lambda: fifo.write_text("hi"))[1] == "hi"


def test_thread_waits_its_turn_for_a_file_that_another_is_reading(pipe):
    got = []

    def main():
        Thread(target=lambda: got.append(pipe[0].read())).start()
        time.sleep(0.01)
        pipe[1].close()
        pipe[0].close()

    assert (run_of(main)[0].status, got) == ("finished", [b""])


def test_server_and_its_client_can_both_be_simulated(keep):
    class Shout(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(self.rfile.readline().upper())

    server = keep(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Shout))

    def main():
        Thread(target=server.serve_forever, daemon=True).start()
        with socket.create_connection(server.server_address) as client:
            client.sendall(b"hi\n")
            return client.recv(9)

    run, got = run_of(main)
    assert (run.status, got) == ("finished", b"HI\n")


def test_task_and_a_pools_call_can_really_wait(pipe):
    async def main():
        call = asyncio.create_task(asyncio.to_thread(pipe[0].readline))
        await asyncio.sleep(0.1)
        pipe[1].write(b"one\n")
        Timer(0.1, pipe[1].write, [b"two\n"]).start()
        return await call, pipe[0].readline(), now()

    assert run_of(lambda: asyncio.run(main()))[1] == (b"one\n", b"two\n", 0.2)


def test_wait_for_a_pools_first_call_lets_it_start(pipe):
    def main():
        ThreadPoolExecutor().submit(pipe[1].write, b"hi\n")
        return pipe[0].readline()

    assert run_of(main)[1] == b"hi\n"


def test_code_outside_the_tasklets_can_really_wait(pipe):
    with Scheduler() as scheduler:
        for time_then in 0.02, 0.04:
            Timer(0.02, pipe[1].write, [b"hi\n"]).start()
            assert pipe[0].readline() == b"hi\n"
            assert scheduler.run().now == time_then


def test_explore_gets_past_a_real_wait(pipe):
    def main():
        Thread(target=pipe[1].write, args=[b"hi\n"]).start()
        assert pipe[0].readline() == b"hi\n"

    assert explore(lambda: spawn(main), runs=4).failure is None


def test_call_that_ends_by_itself_has_as_long_as_a_timeout_says():
    def main():
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(subprocess.call, ["sleep", "0.3"])
            with pytest.raises(TimeoutError):
                call.result(0.01)
            return call.result(60)

    assert run_of(main)[1] == 0


def test_real_call_shows_on_the_programs_clocks_and_moves_the_runs_only_for_a_timer():
    def main():
        began = time.monotonic()
        select.select([], [], [], 0.3)
        return time.monotonic() - began

    run, lasted = run_of(main)
    assert (run.now, kinds_found(run)) == (0, ["real time"]) and lasted >= 0.3


def test_clock_goes_no_faster_than_a_real_one_while_a_thread_really_waits(pipe):
    began = time.monotonic()
    run, _ = released(pipe[0].readline, lambda: pipe[1].write(b"hi\n"), after=0.3)
    assert run.now == 0.3 <= time.monotonic() - began


def test_daemon_in_a_real_wait_hides_neither_the_end_nor_a_deadlock_and_is_reported(pipe):
    def listen():
        threads.append(Thread(target=os.read, args=[pipe[0].fileno(), 1], daemon=True, name="ear"))
        threads[-1].start()

    def stick():
        listen()
        with (lock := threading.Lock()), lock:
            pass

    threads = []
    for main, status in (listen, "finished"), (stick, "blocked"):
        with pytest.warns(RuntimeWarning, match="ear is stuck in a real call"):
            assert run_of(main)[0].status == status
    pipe[1].close()
    for thread in threads:
        thread.join()


def test_tasklets_and_handlers_go_on_once_their_thread_is_back_from_a_real_call(pipe):
    def main():
        Timer(0.02, lambda: agent.mailbox.send(7) or pipe[1].write(b"hi\n")).start()
        order.append(pipe[0].readline())

    order = []
    with Scheduler() as scheduler:
        agent = Agent(dispatcher=Dispatcher())
        agent.subscribe(int, order.append)
        spawn(main)
        spawn(order.append, "tasklet")
        assert scheduler.run().status == "finished"
    assert sorted(order, key=str) == [7, b"hi\n", "tasklet"]


def test_pause_for_a_signal_is_not_ended_by_the_scheduler():
    def send():
        while not over.wait(0.05):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    def wake():
        with unsimulated():
            sender.start()

    heard, over, sender = [], threading.Event(), Thread(target=send)
    before = signal.signal(signal.SIGUSR1, lambda *details: heard.append("signal"))
    try:
        assert released(lambda: signal.pause() or heard[:1], wake)[1] == ["signal"]
    finally:
        over.set()
        sender.join()
        signal.signal(signal.SIGUSR1, before)


def test_user_is_told_what_a_run_has_long_waited_for(pipe, monkeypatch):
    class Listener:
        def write(self, text):
            told.append(text)
            pipe[1].write(b"\n")

        def flush(self): ...

    told = []
    monkeypatch.setattr("ipysched.stdlib.pace.LONG", 0.1)
    monkeypatch.setattr(sys, "stderr", Listener())
    os.set_inheritable(pipe[0].fileno(), True)
    released(lambda: os.system(f"read line < /dev/fd/{pipe[0].fileno()}"), int)
    assert "waits for main" in told[0] and "test_real_time.py, line" in told[0]


def test_no_other_thread_runs_in_an_unsimulated_block():
    def main():
        Thread(target=order.append, args=["thread"]).start()
        with unsimulated():
            time.sleep(0.15)
        order.append("main")

    order = []
    assert (run_of(main)[0].findings, order) == ([], ["main", "thread"])


def test_interrupt_pauses_a_real_wait_and_everything_is_as_it_was(pipe):
    def world():
        handlers = [*map(signal.getsignal, signal.valid_signals())]
        return handlers, threading.enumerate(), type(time.sleep)

    def interrupt():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before, earlier = world(), {*frames_of_threads()}
    with Scheduler() as scheduler:
        main = spawn(lambda: Timer(0.02, interrupt).start() or pipe[0].readline())
        assert scheduler.run().reason == "interrupted"
        pipe[1].write(b"hi\n")
        assert (scheduler.run().status, main.result) == ("finished", b"hi\n")
    assert world() == before
    for _ in range(5000):  # a thread is listed until just after its last line
        if not (new := frames_of_threads().keys() - earlier):
            break
        time.sleep(0.002)
    assert not new


@pytest.mark.parametrize("look", [lambda done: done._flag, threading.Event.is_set])
def test_thread_that_never_waits_lets_the_others_go_on(look, monkeypatch):
    def spin():
        while not look(done):
            pass

    done = threading.Event()
    monkeypatch.setattr("ipysched.stdlib.stalls.PATIENCE", 0.05)
    run, _ = released(spin, done.set)
    assert (run.status, run.now) == ("finished", 0.05)
    assert [finding.kind for finding in run.findings] == ["real time"]


def test_thread_that_spins_on_a_queue_is_not_stopped_inside_it(monkeypatch):
    def spin():
        while items.empty():
            pass

    items = queue.Queue()
    monkeypatch.setattr("ipysched.stdlib.stalls.PATIENCE", 0.05)
    assert released(spin, lambda: items.put(1))[0].status == "finished"


def test_daemon_that_never_waits_does_not_hold_up_the_end(monkeypatch):
    def spin():
        while True:
            pass

    monkeypatch.setattr("ipysched.stdlib.stalls.PATIENCE", 0.05)
    assert run_of(lambda: Thread(target=spin, daemon=True).start())[0].status == "finished"


@pytest.mark.parametrize(
    ("use", "advice"),
    [(lambda: ThreadPool(1).terminate(), "ThreadPoolExecutor"), (lambda: signal.alarm(0), "Timer")],
)
def test_what_stays_real_is_a_finding_with_its_line(use, advice):
    (finding,) = run_of(use)[0].findings
    assert "test_real_time.py, line" in finding.text and advice in finding.text


def test_clock_follows_threads_that_all_really_wait_and_stops_where_asked(pipe):
    with Scheduler() as scheduler:
        for _ in range(2):
            Thread(target=os.read, args=[pipe[0].fileno(), 1]).start()
        run = scheduler.run(until=0.12)
        pipe[1].write(b"ab")
        assert scheduler.run().status == "finished"
    assert (run.status, run.now, kinds_found(run)) == ("paused", 0.12, ["real time"])


# Real threads and processes.


def later(seconds, function, *args, **options):
    """Start a real thread that calls a function after so many real seconds."""
    with unsimulated():
        Thread(target=lambda: time.sleep(seconds) or function(*args), **options).start()


@pytest.mark.parametrize("timeout", [None, 30])
@pytest.mark.parametrize("daemon", [False, True])
@pytest.mark.parametrize("kind", [queue.Queue, queue.SimpleQueue])
def test_run_waits_for_a_real_producer(kind, daemon, timeout, monkeypatch):
    monkeypatch.setattr("ipysched.stdlib.pace.LAST_CHANCE", 0)
    items = kind()
    later(0.3, items.put, "made", daemon=daemon)
    run, got = run_of(lambda: items.get(timeout=timeout))
    assert (run.status, got, kinds_found(run)) == ("finished", "made", ["real time"])


def test_run_waits_for_a_real_thread_that_it_has_started():
    def main():
        later(0.2, (rung := threading.Event()).set)
        return rung.wait(30)

    assert run_of(main)[1] is True


@pytest.mark.parametrize("kind", [ThreadPoolExecutor, ProcessPoolExecutor])
@pytest.mark.parametrize("before_the_run", [False, True])
def test_real_pools_call_has_as_long_as_a_timeout_says(kind, before_the_run):
    def main():
        call = early or pool.submit(time.sleep, 0.5)
        with pytest.raises(TimeoutError):
            call.result(0.01)
        return call.result(30)

    with kind(1) as pool:
        pool.submit(int).result()  # from here on, it has a real worker
        early = before_the_run and pool.submit(time.sleep, 0.5)
        run, _ = run_of(main)
    assert (run.status, kinds_found(run)) == ("finished", ["real time"]) and run.now < 30


def test_real_thread_that_does_not_move_is_given_up_on_and_no_deadlock_is_claimed(monkeypatch):
    monkeypatch.setattr("ipysched.stdlib.outsiders.PATIENCE", 0.1)
    stuck, items = threading.Lock(), queue.Queue()
    with stuck:
        Thread(target=lambda: stuck.acquire(), name="idler").start()
        run, _ = run_of(items.get)
    assert run.status == "blocked" and "idler" in run.reason
    assert kinds_found(run) == ["left waiting", "real time"]


def test_real_thread_that_shares_nothing_with_a_run_does_not_slow_it():
    def main():
        done = threading.Event()
        Timer(3600, done.set).start()
        done.wait()

    over = threading.Event()
    Thread(target=lambda: over.wait(60)).start()
    run, _ = run_of(main)
    over.set()
    assert (run.now, run.findings) == (3600, [])


def test_search_that_waited_for_something_real_is_no_proof(pipe):
    def main():
        Timer(0.01, pipe[1].write, [b"hi\n"]).start()
        pipe[0].readline()

    search = explore(lambda: spawn(main), runs=20)
    assert (search.failure, search.exhausted) == (None, False) and "real" in search.gap


def test_pool_that_is_never_idle_lets_a_thread_go_on_after_a_real_wait():
    def main():
        def again():
            if not enough:
                pool.submit(again)

        enough, pool = [], ThreadPoolExecutor(1)
        pool.submit(again)
        select.select([], [], [], 0.3)
        threading.Event().set()  # for this it needs its turn back
        enough.append(True)

    run, _ = run_of(main)
    assert run.status == "finished"


def test_busy_thread_goes_on_through_a_pause_that_comes_while_a_tasklet_really_waits(pipe):
    def busy():
        lock = threading.Lock()
        scheduler.engine.request = OUT_OF_TIME  # as at the end of a slice of `ipysched run`
        for _ in range(5000):  # one long step, in the middle of which the run tries to pause
            with lock:
                pass
        pipe[1].write(b"on\n")

    def main():
        Thread(target=busy).start()
        line = pipe[0].readline()
        time.sleep(1)
        return line

    with Scheduler() as scheduler:
        tasklet = spawn(main)
        scheduler.run()
        assert (scheduler.run().status, tasklet.result) == ("finished", b"on\n")
