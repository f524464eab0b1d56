"""What `why` and the findings say of random programs is so in the reference's run."""

from oracles import dispatchers, statements


def test_every_claim_about_random_programs_holds():
    for seed in [*range(100), *range(100, 400, 4), 4002, 6202]:
        try:
            statements.check(seed)
        except Exception as error:
            error.add_note(f"To see it, in tests/: python -m oracles statements 1 --first {seed}")
            raise
    assert {*statements.CHECKED} >= {
        "Spent", "Was", "Unmade", "Backlog", "Held", "Orphaned", "GaveWay", "RanInstead",
        "KeptWorker", "Picked", "Woke", "NotWoken", "Cycle", "Standstill", "Leak", "Starved",
        "Hogged", "Inversion", "Growth", "LateSource", "LostPosts", "CutOff", "Missed", "Spinning",
        "Failure",
    }  # fmt: skip


def test_a_chain_of_causes_stops_at_one_that_another_ended():
    assert statements.check(843, dispatchers.program) == "finished"
