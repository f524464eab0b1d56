"""Groups, and which jobs are the requests."""

import asyncio
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.models import run_model

from ipysched import Channel, arrivals, compare, periodic, sleep, smallest, spawn, stream, work


async def fifty_requests():
    async def query():
        await asyncio.sleep(0.001)

    async def handle():
        await asyncio.gather(query(), query(), query())
        await asyncio.sleep(0.099)

    async with asyncio.TaskGroup() as group:
        for _ in range(50):
            group.create_task(handle())
            await asyncio.sleep(1)


def requests_of(run):
    return run.jobs.name[run.jobs.request].tolist()


@pytest.mark.parametrize(
    ("name", "group"),
    [("job", "job"), ("job7", "job"), ("job-7", "job"), ("v2 job 10", "v2 job"), ("7", "7")],
)
def test_a_group_is_a_name_without_its_final_number(name, group):
    run = run_model(lambda: [spawn(work, 1, name=name) for _ in range(2)])
    assert run.jobs.group.tolist() == [group] * 2


def test_each_source_of_arrivals_is_a_group_whatever_its_name():
    def model():
        periodic(work, 1, period=5, count=2, name="T1")
        arrivals(work, 1, gaps=[1, 1], name="T2")

    assert run_model(model).jobs.group.tolist() == ["T1", "T2", "T2", "T1"]


def test_unnamed_threads_go_by_their_function():
    def nap():
        time.sleep(1)

    run = run_model(lambda: [threading.Thread(target=nap).start() for _ in range(2)])
    assert run.jobs.group.tolist() == ["nap"] * 2


def test_main_is_a_driver_and_subtasks_are_parts():
    jobs = run_model(lambda: spawn(fifty_requests)).jobs
    assert jobs.group[jobs.request].tolist() == ["handle"] * 50
    assert set(jobs.parent[jobs.group == "handle"]) == {"fifty_requests"}
    assert jobs.parent[jobs.group == "query"].tolist()[2:4] == ["handle", "handle#2"]


def test_an_arrival_is_a_request_though_it_is_alone_and_starts_others():
    def part(depth):
        work(1)
        if depth:
            spawn(part, depth - 1, name="abcdefghij"[depth]).join()

    assert requests_of(run_model(lambda: arrivals(part, 9, gaps=[1]))) == ["part"]


def test_what_a_daemon_starts_is_no_part_of_the_request_that_started_the_daemon():
    def first():
        spawn(lambda: spawn(work, 1), daemon=True)
        work(1)

    def model():
        arrivals(first, gaps=[1])

    assert requests_of(run_model(model)) == ["first", "work"]


def test_one_that_sleeps_and_delivers_once_is_a_job_and_one_that_goes_on_is_a_source():
    def deliver(results, times):
        for _ in range(times):
            sleep(1)
            results.send("done")

    def model():
        results = Channel(capacity=3)
        spawn(deliver, results, 1, name="once")
        spawn(deliver, results, 2, name="twice")

    assert run_model(model).jobs.name.tolist() == ["once"]


def test_the_figures_are_those_of_the_requests():
    row = compare(lambda: spawn(fifty_requests), seeds=1).table.iloc[0]
    assert (row.latency, row.latency_p99, row.completed) == pytest.approx((0.1, 0.1, 50))
    run = run_model(lambda: spawn(fifty_requests))
    assert run.groups.completed[["handle", "query"]].tolist() == [50, 150]
    assert "requests: handle  latency" in repr(run)


def closed_loop(clients):
    def client():
        for _ in range(5):
            spawn(sleep, 1, name="handle").join()

    for _ in range(clients):
        spawn(client)


def test_variants_that_do_not_agree_on_the_requests_must_have_them_named():
    with pytest.raises(ValueError, match=r"clients=1 they are handle, but .* they are client"):
        compare(closed_loop, clients=[1, 2], seeds=1)
    result = compare(closed_loop, clients=[1, 2], seeds=1, requests="handle")
    assert result.table[["latency", "completed"]].to_numpy().tolist() == [[1, 5], [1, 10]]
    assert set(result.run(2).jobs.query("request").group) == {"handle"}
    with pytest.raises(ValueError, match=r"no group of jobs 'handler'.* handle and client"):
        compare(closed_loop, clients=2, seeds=1, requests="handler")


def test_a_model_keeps_its_own_parameter_called_requests():
    def model(requests):
        arrivals(work, 1, gaps=[2] * requests)

    assert compare(model, requests=[1, 3], seeds=1).table.completed.tolist() == [1, 3]


def test_smallest_names_the_figures_that_a_model_has_when_it_has_no_latency():
    def service(size):
        def cook():
            while True:
                time.sleep(orders.get())

        orders = queue.Queue()
        for _ in range(size):
            threading.Thread(target=cook, daemon=True).start()
        arrivals(orders.put, 0.5, gaps=[0.2] * 20)

    with pytest.raises(ValueError, match=r"no latency_p99 .* orders\.p99"):
        smallest(service, size=[1, 2], where=lambda row: row.latency_p99 < 0.6, seeds=1)
    assert (
        smallest(service, size=range(1, 6), where=lambda r: r["orders.p99"] < 0.1, seeds=1).value
        == 3
    )


def test_smallest_finds_nothing_where_no_request_gets_through():
    def model(size):
        arrivals(work, 100, gaps=[1])

    found = smallest(model, size=[1, 2], where=lambda row: row.latency < 1, seeds=1, until=5)
    assert found.value is None


def test_requests_that_only_compute_meet_no_target():
    def service(size=1):
        with ThreadPoolExecutor(size) as pool:
            for _ in range(20):
                pool.submit(sum, range(100))

    assert "Computing takes no time" in repr(run_model(service))
    with pytest.raises(ValueError, match="Computing takes no time"):
        smallest(service, size=[1, 2], where=lambda row: row.latency_p99 < 1, seeds=1)


def test_the_releases_at_the_end_of_a_hyperperiod_are_left_out():
    run = run_model(lambda: [periodic(work, 1, period=each) for each in (4, 6)], until=12)
    assert run.jobs.outcome.tolist() == ["completed"] * 5
    assert run.resources.queued["main"] == 0


def test_under_mlfq_a_job_keeps_the_priority_that_it_was_given():
    def model():
        spawn(work, 30, priority=5)
        spawn(work, 2)

    table = compare(model, policy=["strict", "mlfq"], seeds=1).table
    assert (table.latency_p5.tolist(), table.latency_p0.tolist()) == ([30, 32], [32, 12])
    assert "latency_p2" not in table


def test_a_model_of_channels_is_ranked_by_their_waits():
    def model(cooks):
        orders = Channel("orders", capacity=99)
        arrivals(orders.send, 1, gaps=[0.6] * 30)
        for _ in range(cooks):
            spawn(lambda: [sleep(order) for order in orders], daemon=True)

    against = repr(compare(model, cooks=[1, 2], seeds=1, until=40)).split("Against")[1]
    assert "channel_wait" in against


def test_a_task_that_serves_many_requests_is_not_one_of_them():
    async def worker(orders):
        while (reply := await orders.get()) is not None:
            await asyncio.sleep(1)
            reply.set_result(None)

    async def handle(orders):
        orders.put_nowait(reply := asyncio.Future())
        await reply

    async def main():
        orders = asyncio.Queue()
        working = asyncio.create_task(worker(orders))
        for _ in range(20):
            await asyncio.create_task(handle(orders))
        orders.put_nowait(None)
        await working

    row = compare(lambda: spawn(main), seeds=1).table.iloc[0]
    assert (row.completed, row.latency_p99) == (20, 1)


@pytest.mark.parametrize("is_pool", [True, False], ids=["clients of a pool", "peers"])
def test_jobs_that_pass_values_among_themselves_stay_requests(is_pool):
    def client(pool):
        for _ in range(30):
            connection = pool.receive()
            sleep(stream("queries").random())
            pool.send(connection)

    def peer(inbox, inboxes):
        for other in inboxes:
            other.send("hello") if other is not inbox else work(1)
        for _ in inboxes[1:]:
            inbox.receive()

    def model():
        channels = [Channel(capacity=20) for _ in range(20)]
        for channel in channels:
            if is_pool:
                channels[0].send("connection")
            spawn(client, channels[0]) if is_pool else spawn(peer, channel, channels)

    assert len(requests_of(run_model(model))) == 20


def test_a_heartbeat_is_not_the_slowest_request():
    async def heartbeat():
        while True:
            await asyncio.sleep(1)

    async def handle(door):
        async with door:
            await asyncio.sleep(1)

    async def main():
        door, beating = asyncio.Lock(), asyncio.create_task(heartbeat())
        await asyncio.sleep(50)
        await asyncio.gather(*(handle(door) for _ in range(20)))
        beating.cancel()

    assert run_model(lambda: spawn(main)).waits["tail"].tolist() == [19 / 20]


@pytest.mark.parametrize("start", [spawn, lambda main: asyncio.run(main())])
def test_a_librarys_idle_threads_do_not_prolong_a_run_that_has_an_until(start):
    anyio = pytest.importorskip("anyio")

    async def handle():
        await anyio.to_thread.run_sync(time.sleep, 1)

    async def main():
        await asyncio.gather(*(handle() for _ in range(4)))

    table = compare(lambda: start(main), until=100, seeds=1).table
    assert (table.end.item(), table.throughput.item()) == (1, 4)


@pytest.mark.parametrize("capacity", [0, 99])
def test_the_time_until_a_server_takes_a_request_is_a_wait_for_its_channel(capacity):
    def model():
        def server():
            for reply in desk:
                sleep(1)
                reply.send()

        def client():
            reply = Channel()
            desk.send(reply)
            reply.receive()

        desk = Channel("desk", capacity=capacity)
        spawn(server, daemon=True)
        for _ in range(4):
            spawn(client)

    run = run_model(model)
    assert run.jobs.wait.tolist() == [0, 1, 2, 3]
    assert run.waits[["cause", "total"]].values.tolist() == [["desk", 6]]


def test_workers_that_share_many_requests_are_no_requests_however_few_each_serves():
    async def worker(orders):
        while answer := await orders.get():
            await asyncio.sleep(1)
            answer.set_result(None)

    async def handle(orders):
        orders.put_nowait(answer := asyncio.get_running_loop().create_future())
        await answer

    async def main():
        orders = asyncio.Queue()
        workers = [asyncio.create_task(worker(orders)) for _ in range(4)]
        await asyncio.gather(*(handle(orders) for _ in range(20)))
        for _ in workers:
            orders.put_nowait(None)
        await asyncio.gather(*workers)

    run = run_model(lambda: spawn(main))
    assert run.groups.requests.to_dict() == {"main": 0, "worker": 0, "handle": 20}
    assert run.groups.loc["handle", ["latency", "mean_wait"]].tolist() == [3, 2]
    assert "4 waiting for orders" in run.why("handle#20")
