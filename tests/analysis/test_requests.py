"""Groups, and which jobs are the requests."""

import asyncio
import threading
import time

import pytest
from support.models import run_model

from ipysched import Channel, arrivals, periodic, sleep, spawn, work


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
