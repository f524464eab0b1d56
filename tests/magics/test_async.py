"""%%tasklet cells that await."""

import re

import pytest

CELLS = [
    "%%tasklet C --count 2\nasync for job in ch:\n    async with lock:\n        await work(job)",
    "%%tasklet S\nfor job in 1, 2, 3:\n    await ch.send(job)\nch.close()",
]


@pytest.mark.parametrize("plain", [(), (0,), (1,)], ids=["both", "sender", "receivers"])
def test_cells_that_await_run_as_those_that_do_not(kernel, run, plain):
    def slices(plain):
        for number, cell in enumerate(CELLS):
            kernel.run(re.sub("async |await ", "", cell) if number in plain else cell)
        run()
        return kernel.value("run.status, run.now, run.slices.to_csv()")

    kernel.run("%channel ch")
    kernel.run("%%setup\nlock = Lock()")
    assert slices(plain) == slices((0, 1))
    assert kernel.value("run.status, run.now") == ("finished", 6)


@pytest.mark.parametrize(
    ("body", "printed"),
    [
        ("print([await sleep(1) for _ in 'a'], now())", "[None] 1.0\n"),
        ("async def unused(): await sleep(1)\nsleep(1)\nprint(now())", "1.0\n"),
        ("await sleep(1)\nx = !echo hi\nprint(x, index)\nreturn 1", "['hi'] 0\n"),
    ],
    ids=["in a comprehension", "only in a function", "beside IPython's syntax"],
)
def test_a_cell_is_async_just_when_it_awaits_itself(kernel, run, body, printed):
    kernel.run(f"%%tasklet T\n{body}")
    assert run() == printed


def test_a_traceback_points_into_the_cell(kernel):
    kernel.run("# above\n%%tasklet T\nawait sleep(1)\n1 / 0")
    error = kernel.attempt("%run_scheduler").error
    assert "----> 4 1 / 0" in error and "ipysched/" not in error


def test_a_wait_is_shown_at_its_line(kernel):
    kernel.run("%channel ch")
    kernel.run("%%tasklet T\nawait sleep(1)\nawait ch.receive()")
    assert 'cell "%%tasklet T", line 3' in kernel.run("%run_scheduler").text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("await sleep(1)\nsleep(1)\nawait sleep(1)", 'cell "%%tasklet T", line 3'),
        ("await sleep(1)\nprint(total)\ntotal = 1", "global total"),
    ],
    ids=["a missing await", "a missing global"],
)
def test_a_slip_in_an_async_cell_is_explained(kernel, body, message):
    kernel.run(f"%%tasklet T\n{body}")
    assert message in kernel.attempt("%run_scheduler").error


def test_stop_pauses_an_async_cell_that_never_awaits_again(kernel, run):
    kernel.run("going = True")
    kernel.run("%%tasklet T\nawait sleep(1)\nprint('in', flush=True)\nwhile going: pass\nprint(1)")
    cell = kernel.start("run = %run_scheduler")
    kernel.wait_until(lambda: cell.stdout)
    kernel.interrupt()
    kernel.finish(cell)
    kernel.run("going = False")
    assert run("--continue") == "1\n"


def test_async_cells_can_be_explored(kernel):
    kernel.run("%%setup\ntotal = 0")
    kernel.run(
        "%%tasklet T --count 2\nglobal total\nseen = total\nawait sleep(1)\ntotal = seen + 1"
    )
    kernel.run("counted = lambda: total == 2")
    assert "fails" in kernel.run("%explore --check counted").text


def test_a_cell_can_bound_its_waits_and_finds_its_primitives_named_and_as_new(kernel, run):
    kernel.run("from ipysched import Container, RWLock, TaskGroup, timeout")
    kernel.run("%%setup\ntank, db = Container(9), RWLock()")
    kernel.run(
        "%%tasklet A\nwith timeout(2):\n    async with db.read, TaskGroup() as group:\n"
        "        group.spawn(tank.put, 4, at=1)"
    )
    for _ in range(2):
        run()
        assert kernel.value("run.now, tank.level, sorted(run.resources.index)") == (
            1,
            4,
            ["db", "main", "tank"],
        )
