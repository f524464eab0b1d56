"""Random asyncio programs run in a scheduler as they do on the standard loop."""

from oracles import loops
from oracles.seeds import tally


def test_random_asyncio_programs_take_the_standard_loops_steps():
    assert {*tally(loops, range(150))} == {
        "the same, in an async tasklet",
        "the same, under asyncio.run",
    }
