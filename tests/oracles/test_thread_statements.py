"""What a run says of a random threaded program is what the program did."""

from oracles import threads
from oracles.seeds import tally


def test_all_that_is_said_of_random_threaded_programs_is_true():
    assert {*tally(threads, [*range(60), 2646])} == {"true"}
    assert {*threads.CHECKED} == {"spent", "through", "was", "held", "woke"}
