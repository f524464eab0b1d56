"""Random asyncio programs run in a scheduler as they do on the standard loop."""

from oracles import loop_statements, loops
from oracles.seeds import tally


def test_random_asyncio_programs_take_the_standard_loops_steps():
    assert {*tally(loops, [*range(100), 144, 191, 947, 1109, 1277])} == {
        "the same, in an async tasklet",
        "the same, under asyncio.run",
    }
    assert {*loop_statements.CHECKED} == {*loop_statements.CHECKS}
