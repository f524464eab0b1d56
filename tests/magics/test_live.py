"""%run_scheduler --live."""

WIDGET = "application/vnd.jupyter.widget-view+json"
TICKER = "%%tasklet T\nwhile True:\n    print('tick', flush=True)\n    sleep(1)"


def test_live_returns_at_once_prints_under_its_cell_and_hears_other_cells(kernel):
    kernel.run("%channel ch")
    kernel.run("%%tasklet T\nprint('waiting', flush=True)\nprint(ch.receive(), flush=True)")
    cell = kernel.run("%run_scheduler --live")
    assert WIDGET in cell.shown[0]
    kernel.wait_until(lambda: "waiting" in cell.stdout)
    other = kernel.run("spawn(ch.send, 'from another cell');")
    kernel.wait_until(lambda: "from another cell" in cell.stdout)
    assert other.stdout == ""


def test_a_foreground_run_takes_over_from_a_live_one(kernel, run):
    kernel.run(TICKER)
    cell = kernel.run("%run_scheduler --live")
    kernel.wait_until(lambda: cell.stdout)
    run("--continue --steps 2")
    kernel.run("import asyncio; await asyncio.sleep(0.25)")
    assert kernel.value("Scheduler.current().snapshot().steps == run.steps")
    assert run("--until 1") == "tick\ntick\n"


def test_a_cell_finds_a_living_tasklet_by_name_and_changes_its_priority(kernel):
    kernel.run(TICKER)
    kernel.run("%run_scheduler --live")
    kernel.run("Scheduler.current()['T'].priority = 4")
    assert (
        kernel.value("Scheduler.current().snapshot().events.kind.eq('priority').sum().item()") == 1
    )
    assert "the nearest names are T" in kernel.attempt("Scheduler.current()['t']").error
