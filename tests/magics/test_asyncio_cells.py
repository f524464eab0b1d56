"""asyncio in a real kernel, whose own event loop is running on the same thread."""

PROGRAM = """
import asyncio

async def fetch(delay):
    await asyncio.sleep(delay)
    print("fetched", delay)

async def main():
    async with asyncio.TaskGroup() as group:
        for delay in 3600, 1:
            group.create_task(fetch(delay))
"""
LIBRARY = """(
    asyncio.get_running_loop(), asyncio.events.get_running_loop, sys.get_asyncgen_hooks(),
    asyncio.BaseEventLoop.run_forever, asyncio.Handle._run, dict(vars(asyncio.Queue)),
    dict(vars(asyncio.Lock)), asyncio.get_event_loop_policy().get_event_loop(),
)"""


def begin(kernel):
    kernel.run(f"{PROGRAM}\nimport sys\nbefore = {LIBRARY}")


def is_as_it_was(kernel):
    kernel.run("await asyncio.wait_for(asyncio.sleep(0.001), 60)")
    return kernel.value(f"before == {LIBRARY}")


def test_a_cell_can_await_main_or_run_it(kernel, run):
    begin(kernel)
    for body in "await main()", "asyncio.run(main())":
        kernel.run(f"%%tasklet service\n{body}")
        assert run() == "fetched 1\nfetched 3600\n"
        assert kernel.value("run.now") == 3600
        assert kernel.value("run.order.count('fetch')") == 2
        assert is_as_it_was(kernel)


def test_a_task_prints_into_the_cell_that_continues_the_run(kernel, run):
    begin(kernel)
    kernel.run("%%tasklet service\nawait main()")
    assert run("--until 2") == "fetched 1\n"
    assert is_as_it_was(kernel)
    assert run("--continue") == "fetched 3600\n"


def test_setup_and_a_model_function_can_run_a_loop(kernel, run):
    begin(kernel)
    kernel.run("%%setup\nloaded = asyncio.run(asyncio.sleep(0, 'loaded'))")
    kernel.run("%%tasklet service\nprint(loaded)")
    assert run() == "loaded\n"
    kernel.run(
        "import ipysched\nresult = ipysched.compare(lambda n: asyncio.run(main()), n=[1, 2])"
    )
    assert kernel.value("bool(result.table.latency.min() > 1000)")
    assert is_as_it_was(kernel)


def test_the_kernels_loop_survives_an_error_and_an_interrupt(kernel):
    begin(kernel)
    kernel.run("%%tasklet service\nawait asyncio.sleep(1)\n1 / 0")
    assert "ZeroDivisionError" in kernel.attempt("%run_scheduler").error
    assert is_as_it_was(kernel)

    kernel.run("%%tasklet service\nprint('waiting', flush=True)\nawait asyncio.sleep(3600)")
    cell = kernel.start("run = %run_scheduler --clock wall")
    kernel.wait_until(lambda: "waiting" in cell.stdout)
    assert kernel.client.hb_channel.is_beating()
    kernel.interrupt()
    kernel.finish(cell)
    assert kernel.value("run.reason") == "interrupted"
    assert is_as_it_was(kernel)


def test_other_cells_and_the_kernels_loop_go_on_during_a_live_run(kernel):
    begin(kernel)
    kernel.run("%%tasklet service\nwhile True:\n    await asyncio.sleep(0.01)")
    kernel.run("run = %run_scheduler --live --clock wall")
    kernel.run("while run.steps < 5:\n    await asyncio.sleep(0.01)")
    assert is_as_it_was(kernel)
    assert kernel.value("run.resources.capacity['loop'].item()") == 1


def test_a_semaphore_of_the_notebooks_serves_one_run_after_another(kernel, run):
    kernel.run(
        "import asyncio\npermits = asyncio.Semaphore(1)\n"
        "async def hold():\n    async with permits:\n        await asyncio.sleep(1)"
    )
    kernel.run("%%tasklet service\nawait asyncio.gather(hold(), hold())")
    for _ in range(2):
        run()
        assert kernel.value("(run.status, run.now)") == ("finished", 2)
