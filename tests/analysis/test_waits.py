"""`run.waits`, on the user's own resources and inside libraries of which it knows nothing."""

import asyncio
import queue
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import aiolimiter
import anyio.to_thread
import fastapi
import httpcore
import httpx
import pytest
import ratelimit
import sqlalchemy
from support.models import kinds_found, run_model

from ipysched import Channel, Scheduler, Semaphore, arrivals, compare, sleep, spawn, work
from ipysched.trace.places import source_line


def code_at(place):
    return source_line((__file__, int(place.rpartition(" ")[2])))


def serve(handle, *args, count=100, gap=0.5):
    """Run an async function as that many requests, which come at even gaps."""

    async def main():
        async with asyncio.TaskGroup() as group:
            for _ in range(count):
                group.create_task(handle(*args))
                await asyncio.sleep(gap)

    return run_model(lambda: asyncio.run(main()))


def check_bottleneck(run, cause, code, total):
    top = run.waits.iloc[0]
    assert re.search(cause, top.cause) and code_at(top.place) == code
    assert top.total == pytest.approx(total, rel=1e-3)
    assert run.jobs.wait[run.jobs.request].sum() == pytest.approx(run.waits.total.sum())
    assert any(top.cause in each.text for each in run.findings if each.kind == "growing queue")
    assert set(kinds_found(run)) == {"growing queue"}
    why = run.why(run.jobs.query("request").sort_values("latency").name.iloc[-1])
    assert top.cause in why and "event#" not in why
    assert not re.search(r"tasklet|band|\bp0\b|%%setup", f"{run!r} {why}")


# One server that takes 1, and a request every 0.5: the nth waits n / 2.
BACKLOG = 0.5 * sum(range(100))


def test_a_row_has_the_figures_of_one_line_and_cause():
    def job(beds):
        with beds:
            sleep(2)

    (row,) = run_model(lambda: arrivals(job, Semaphore(1, "beds"), gaps=[0] * 3)).waits.to_numpy()
    assert (code_at(row[0]), *row[1:]) == ("with beds:", "beds", 2, 6, 3, 3.98, 0.666666667)


def test_a_wait_for_a_part_or_a_server_is_what_that_one_waits_for():
    def server(calls, disk):
        for reply in calls:
            with disk:
                reply.send(None)

    def part(calls):
        calls.send(reply := Channel("reply"))
        reply.receive()

    def model():
        calls, disk = Channel("calls"), Semaphore(0, "disk")
        spawn(server, calls, disk, daemon=True)
        spawn(disk.release, at=5, daemon=True)
        arrivals(lambda: (spawn(part, calls).join(), work(3)), gaps=[0])

    run = run_model(model)
    assert run.waits[["cause", "total", "tail"]].to_numpy().tolist() == [["disk", 5, 5 / 8]]
    assert run.jobs.wait[0] == 5


def test_each_requests_own_channel_is_one_cause():
    def ask():
        spawn((reply := Channel("reply")).send, 1, at=9, daemon=True)
        reply.receive()

    run = run_model(lambda: arrivals(ask, gaps=[1] * 3))
    assert run.waits[["cause", "total"]].to_numpy().tolist() == [["reply", 21]]


def test_a_comparison_has_each_variants_waits():
    def model(beds):
        gate = Semaphore(beds, "beds")
        arrivals(lambda: (gate.acquire(), sleep(2), gate.release()), gaps=[0] * 3)

    result = compare(model, beds=[1, 2, 3], seeds=2)
    assert result.waits.total.droplevel("place").to_dict() == {(1, "beds"): 6, (2, "beds"): 2}


def test_a_pool_that_is_a_queue_of_connections():
    async def handle():
        connection = await pool.get()
        await asyncio.sleep(1)
        pool.put_nowait(connection)

    pool = asyncio.Queue()
    pool.put_nowait("connection")
    run = serve(handle)
    check_bottleneck(run, "pool", "connection = await pool.get()", BACKLOG)
    assert run.resources.loc["pool", ["served", "mean_wait"]].tolist() == [100, BACKLOG / 100]


def database():
    return sqlalchemy.create_engine(
        "sqlite://", poolclass=sqlalchemy.QueuePool, pool_size=1, max_overflow=0,
        pool_timeout=600, connect_args={"check_same_thread": False},
    )  # fmt: skip


def query(engine):
    with engine.connect():
        time.sleep(1)


def test_sqlalchemys_pool():
    def model():
        engine = database()
        for _ in range(100):
            threading.Thread(target=query, args=[engine]).start()
            time.sleep(0.5)

    check_bottleneck(run_model(model), "QueuePool", "with engine.connect():", BACKLOG)


def test_anyios_limiter():
    async def handle(limiter):
        async with limiter:
            await anyio.sleep(1)

    run = serve(handle, anyio.CapacityLimiter(1))
    check_bottleneck(run, "CapacityLimiter", "async with limiter:", BACKLOG)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_pool_behind_fastapis_threads():
    async def handle(client):
        await client.get("http://shop/order")

    app, engine = fastapi.FastAPI(), database()
    app.get("/order")(lambda: query(engine))
    run = serve(handle, httpx.AsyncClient(transport=httpx.ASGITransport(app)), gap=0.1)
    check_bottleneck(run, "QueuePool", "with engine.connect():", run.waits.total[0])
    assert "CapacityLimiter" in run.waits.cause[1]
    assert run.waits.total.sum() == pytest.approx(0.9 * sum(range(100)), rel=1e-3)
    assert run.waits["tail"].sum() == pytest.approx(1 - 1 / run.jobs.query("request").latency.max())


def test_httpxs_pool():
    class Stream(httpcore.AsyncMockStream):
        async def read(self, max_bytes, timeout=None):
            await asyncio.sleep(1)
            return b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"

    class Network(httpcore.AsyncMockBackend):
        async def connect_tcp(self, *args, **options):
            return Stream([])

    async def handle(client):
        await client.get("http://shop/", timeout=None)

    transport = httpx.AsyncHTTPTransport(verify=False)
    transport._pool = httpcore.AsyncConnectionPool(max_connections=1, network_backend=Network([]))
    run = serve(handle, httpx.AsyncClient(transport=transport, trust_env=False))
    check_bottleneck(run, "Pool", 'await client.get("http://shop/", timeout=None)', BACKLOG)


def test_a_rate_limiter_that_waits():
    async def handle(limiter):
        await limiter.acquire()

    run = serve(handle, aiolimiter.AsyncLimiter(1, 1))
    check_bottleneck(run, "AsyncLimiter.acquire", "await limiter.acquire()", BACKLOG)


def test_a_rate_limiter_that_waits_for_less_than_a_float_can_add():
    async def client(limiter):
        for _ in range(20):
            async with limiter:
                await asyncio.sleep(0.05)

    limiter = aiolimiter.AsyncLimiter(5, 1)
    run = run_model(lambda: [spawn(client, limiter) for _ in range(4)], steps=5000)
    assert (run.status, run.now) == ("finished", pytest.approx((80 - 5) / 5 + 0.05))


def test_a_rate_limiter_that_sleeps():
    def handle(call):
        call()
        time.sleep(0.25)

    def model():
        call = ratelimit.sleep_and_retry(ratelimit.limits(1, 10, time.monotonic)(int))
        with ThreadPoolExecutor(2) as pool:
            [*pool.map(handle, [call] * 2)]

    (top,) = run_model(model).waits.itertuples()
    assert (top.cause, code_at(top.place)) == ("sleep_and_retry", "call()")
    assert top.total == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize("until", [None, 2])
def test_a_run_that_is_still_open_leaves_anyio_no_thread_that_would_take_the_next_ones_work(until):
    async def call():
        await anyio.to_thread.run_sync(time.sleep, 1)
        await asyncio.sleep(2)

    with Scheduler() as scheduler:
        spawn(call)
        first = scheduler.run(until)
        assert compare(lambda: spawn(call), seeds=1).table.latency.tolist() == [3]
        assert (first.now, scheduler.run().now, kinds_found(first)) == (until or 3, 3, [])


@pytest.mark.parametrize("daemon", [True, False])
@pytest.mark.parametrize("size", [2, 20])
def test_the_idle_time_of_threads_that_requests_start_is_no_wait(daemon, size):
    def worker(calls, database):
        while (done := calls.get()) is not None:
            with database:
                time.sleep(1)
            done.set()

    def model():
        calls, database, workers = queue.Queue(), threading.Lock(), []

        def handle():
            if len(workers) < size:
                workers.append(
                    threading.Thread(None, worker, args=(calls, database), daemon=daemon)
                )
                workers[-1].start()
            calls.put(done := threading.Event())
            done.wait()

        with ThreadPoolExecutor(20) as pool:
            for _ in range(20):
                pool.submit(handle)
        for _ in workers:
            calls.put(None)

    run = run_model(model)
    assert sorted(run.jobs.query("request").wait) == [*range(20)]
    assert run.waits.total.sum() == sum(range(20))
