"""Random numbers that follow from a run's seed."""

from random import Random


class Dice:
    """A run's streams of random numbers."""

    def __init__(self, seed: int | None) -> None:
        self.seed = seed
        self.streams: dict[str | None, Random] = {}
        self.sources: dict[str, int] = {}  # by name, how many `arrivals` have had a stream

    def stream(self, name: str | None) -> Random:
        """Return the stream of this name. None is the policies' own."""
        if name not in self.streams:
            self.streams[name] = Random(None if self.seed is None else repr((self.seed, name)))
        return self.streams[name]
