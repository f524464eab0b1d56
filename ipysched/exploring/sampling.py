"""The random runs of a search. They are made here, or shared out through an executor."""

import pickle
from collections import deque
from concurrent.futures import Executor, Future
from random import Random
from typing import Any

from ..host import patches
from ..host.seeds import set_aside
from .attempts import Outcome, Runner
from .graph.graph import Lessons
from .strategies import Ambush, Follower, Pct, Size, Walk

BATCH, IN_FLIGHT = 25, 8  # runs in one call of an executor's, and calls at a time
Draw = tuple[int, int]  # what decides a random run: its own seed, and the model's


def run_at_random(runner: Runner, draw: Draw, sites: Lessons, size: Size) -> Outcome:
    # Where the model's seed varies, some runs leave the order as it is.
    strategies: list[Any] = [Ambush, Pct, Walk]
    chooser = strategies[draw[0] % 3](Random(draw[0]), size) if draw[0] else Follower({})
    return runner.attempt(chooser, draw[1], sites)


def _first_to_fail(parcel: bytes, draws: list[Draw], sites: Lessons, size: Size) -> int | None:
    """In an executor's process: return the index of the first of some runs that fails."""
    runner = Runner(pickle.loads(parcel))
    with set_aside(), patches.held(), runner.tracer.held():
        outcomes = (run_at_random(runner, draw, sites, size) for draw in draws)
        return next((index for index, each in enumerate(outcomes) if each.fault), None)


class Sampler:
    def __init__(self, runner: Runner, random: Random, executor: Executor | None) -> None:
        self.runner, self.random, self.executor = runner, random, executor
        self.calls: deque[tuple[Future[int | None], list[Draw], Lessons, Size]] = deque()
        self.parcel = b""
        if executor is not None:
            from ..trials.packing import dumps

            self.parcel = dumps(runner.settings)

    def _draw(self, seed: int, varies_seed: bool) -> Draw:
        own = self.random.getrandbits(32)
        return (own * (own % 4 > 0), self.random.getrandbits(20)) if varies_seed else (own, seed)

    def sample(
        self, seed: int, varies_seed: bool, sites: Lessons, size: Size, most: int
    ) -> tuple[Outcome | None, int]:
        """Make at most so many runs. Return the last if it was made here, and their number."""
        if self.executor is None:
            return run_at_random(self.runner, self._draw(seed, varies_seed), sites, size), 1
        while len(self.calls) < IN_FLIGHT:
            draws = [self._draw(seed, varies_seed) for _ in range(BATCH)]
            future = self.executor.submit(_first_to_fail, self.parcel, draws, sites, size)
            self.calls.append((future, draws, sites, size))
        future, draws, sites, size = self.calls.popleft()
        index = future.result()
        if index is None or index >= most:
            return None, min(BATCH, most)
        return run_at_random(self.runner, draws[index], sites, size), index + 1

    def close(self) -> None:
        for future, *_ in self.calls:
            future.cancel()
