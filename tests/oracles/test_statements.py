"""What `why` and the findings say of random programs is so in the reference's run."""

from oracles import dispatchers, statements
from oracles.seeds import tally


def test_every_claim_about_random_programs_holds():
    statements.CHECKED.clear()
    tally(statements, [*range(100), *range(100, 400, 4), 4002, 6202])
    assert {*statements.CHECKED} >= {
        "Spent", "Was", "Unmade", "Backlog", "Held", "Orphaned", "GaveWay", "RanInstead",
        "KeptWorker", "Picked", "Woke", "NotWoken", "Cycle", "Standstill", "Leak", "Starved",
        "Hogged", "Inversion", "Growth", "LateSource", "LostPosts", "CutOff", "Missed", "Spinning",
        "Failure",
    }  # fmt: skip


def test_a_chain_of_causes_stops_at_one_that_another_ended():
    assert statements.check(843, dispatchers.program) == "finished"
