"""Random asyncio programs run in a scheduler as they do on the standard loop."""

from oracles import loops


def test_random_asyncio_programs_take_the_standard_loops_steps():
    for seed in range(150):
        try:
            loops.check(seed)
        except Exception as error:
            error.add_note(f"To see it, in tests/: python -m oracles loops 1 --first {seed}")
            raise
