"""An exhausted search of a threaded program has seen every ending that brute force finds."""

from oracles import interleavings
from oracles.seeds import tally


def test_explore_sees_the_endings_of_random_threaded_programs():
    assert tally(interleavings, range(20))["exhausted"] > 10
