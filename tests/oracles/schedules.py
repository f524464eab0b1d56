"""The first oracle: the product's slices are the reference's."""

from itertools import zip_longest

from .player import Player, play
from .programs import random_program, with_async
from .reference import Reference


def first_difference(what, expected, actual):
    for index, (ours, theirs) in enumerate(zip_longest(expected, actual)):
        assert ours == theirs, (
            f"{what} {index} is {theirs}, but by the rules it is {ours}. "
            f"Before it: {expected[max(0, index - 4) : index]}"
        )


def check_program(program, stride=None, rules=Reference, cast=Player, also=lambda *both: None):
    """Raise AssertionError at the first difference. Return a word for what was compared."""
    expected = rules(program).run(program.until)
    played = play(program, stride, cast=cast)
    first_difference("slice", expected.table(), played.slices)
    first_difference("entry", expected.log, played.log)
    assert (played.run.status, played.run.now) == (expected.status, expected.now)
    also(expected, played.run)
    return expected.status


def check(seed):
    return check_program(program(seed), stride=3 if seed % 10 == 0 else None)


def program(seed):
    return with_async(random_program(seed), seed)
