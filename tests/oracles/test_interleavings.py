"""An exhausted search of a threaded program has seen every ending that brute force finds."""

from oracles import interleavings


def test_explore_sees_the_endings_of_random_threaded_programs():
    verdicts = []
    for seed in range(20):
        try:
            verdicts.append(interleavings.check(seed))
        except Exception as error:
            error.add_note(f"In tests/: python -m oracles interleavings 1 --first {seed}")
            raise
    assert verdicts.count("exhausted") > 10
