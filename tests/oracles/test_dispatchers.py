"""The policies that keep accounts, and the dispatchers' options, against the reference."""

from oracles import dispatchers, statements
from oracles.player import play
from oracles.seeds import tally


def test_the_slices_of_random_programs_are_those_of_the_rules():
    assert {*tally(dispatchers, range(600))} >= {"finished", "blocked", "paused"}


def check_fronts(seed):
    """Return how many picks were of the first that `state_at` shows, as their rules demand."""
    program = dispatchers.program(seed)
    run, checked = play(program, most=40).run, 0
    for step, row in enumerate(run.slices.itertuples()):
        policy, _, workers = program.dispatchers[row.dispatcher]
        delayed = "switch_cost" in program.tuning[row.dispatcher]
        if policy in ("mlfq", "stride", "fair", "period", "fifo") and workers == 1 and not delayed:
            assert run.state_at(step).ready[row.dispatcher][0].name == row.name, (seed, step)
            checked += 1
    return checked


def test_the_state_shows_each_queue_in_the_order_that_it_is_served():
    assert sum(map(check_fronts, range(100))) > 200


def test_every_claim_of_why_and_of_the_findings_holds():
    statements.CHECKED.clear()
    for seed in range(1, 120, 2):
        statements.check(seed, dispatchers.program)
    assert {*statements.CHECKED} >= {"Picked", "Pinned", "Switching"}
