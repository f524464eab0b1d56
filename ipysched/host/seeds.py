"""Gives a seeded run the global generators of `random` and numpy to itself.

The first thread to be in a seeded run uses the real generators, so that a function imported as in
`from random import random` follows the seed too. Meanwhile other threads are led to stand-ins.
"""

import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from .patches import inside

Methods = dict[str, Any]

_lock = threading.RLock()


class _Shared:
    """A module whose functions are the methods of one hidden generator."""

    def __init__(self, module: Any, generator: Any, names: list[str], get: str, put: str) -> None:
        self.generator, self.get, self.put = generator, get, put
        self.real = {name: getattr(generator, name) for name in [*names, get, put]}
        self.leads = {name: self._lead(name) for name in self.real}
        self.places = [(module, name) for name in self.real]
        self.leading = False
        self.owner: int | None = None  # the thread that has the real one
        self.others = self._stand_in()  # for the threads that are in no seeded run meanwhile
        self.inside: dict[int, Methods] = {}  # for each thread that is in one
        self.spare: set[int] = set()  # the threads whose generator holds nothing worth keeping

    def _stand_in(self) -> Methods:
        generator = type(self.generator)()
        return {name: getattr(generator, name) for name in self.real}

    def _lead(self, name: str) -> Callable[..., Any]:
        def lead(*args: Any, **options: Any) -> Any:
            engine = inside.engine  # a run's threads all draw from the run's generator
            methods = self.inside.get(engine.thread if engine else threading.get_ident())
            if methods is None:
                methods = self.real if self.owner is None else self.others
            return methods[name](*args, **options)

        return lead

    def _swap(self, old: Methods, new: Methods) -> None:
        for holder, name in self.places:
            if getattr(holder, name) == old[name]:  # and not the user's mock
                setattr(holder, name, new[name])
        self.leading = new is self.leads

    @contextmanager
    def _claimed(self, me: int) -> Iterator[None]:
        with _lock:
            self.owner = me if self.owner is None else self.owner
            self.inside[me] = self.real if self.owner == me else self._stand_in()
            if not self.leading and threading.active_count() > 1:
                self._swap(self.real, self.leads)
        try:
            yield
        finally:
            with _lock:
                self.owner = None if self.owner == me else self.owner
                del self.inside[me]
                if self.leading and not self.inside:
                    self._swap(self.leads, self.real)

    @contextmanager
    def borrowed(self, spare: bool = False) -> Iterator[Methods]:
        """Give this thread a generator of its own, and afterwards put back what was in it."""
        me = threading.get_ident()
        with nullcontext() if me in self.inside else self._claimed(me):
            methods, was_spare = self.inside[me], me in self.spare
            state = None if was_spare else methods[self.get]()
            (self.spare.add if spare else self.spare.discard)(me)
            try:
                yield methods
            finally:
                (self.spare.add if was_spare else self.spare.discard)(me)
                if state is not None:
                    methods[self.put](state)


@cache
def _pythons() -> _Shared:
    generator = vars(random)["_inst"]
    drawing = ["random", "getrandbits"]  # the other methods draw through these
    shared = _Shared(random, generator, [*drawing, "seed", "gauss"], "getstate", "setstate")
    shared.places += [(generator, name) for name in drawing]
    return shared


def _numpys() -> _Shared:
    return _of_numpy(sys.modules.get("numpy.random") or import_module("numpy.random"))


@cache
def _of_numpy(module: Any) -> _Shared:
    generator = module.mtrand._rand
    names = [name for name in module.__all__ if hasattr(generator, name)]
    return _Shared(module, generator, names, "get_state", "set_state")


def _all() -> list[_Shared]:
    """Nobody can draw from numpy before it is imported, which takes too long to do for all."""
    with _lock:
        return [_pythons(), _numpys()] if "numpy" in sys.modules else [_pythons()]


def generator(index: int) -> object:
    """Return this process's global generator: 0 for that of `random`, and 1 for numpy's."""
    return (_pythons, _numpys)[index]().generator


@contextmanager
def set_aside() -> Iterator[None]:
    """Save the generators once for many seeded runs, which is quicker than for each."""
    with ExitStack() as stack:
        for shared in _all():
            stack.enter_context(shared.borrowed(spare=True))
        yield


class Seed:
    """Where one scheduler has got to in each of the global generators."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.states: dict[_Shared, Any] = {}
        self.taken: dict[_Shared, Methods] = {}
        self.loans: ExitStack | None = None  # while it is in force

    def cover(self) -> None:
        """Take each generator that it has not yet, as numpy's when that is imported in a run."""
        for shared in _all():
            if self.loans is not None and shared not in self.taken:
                self.taken[shared] = methods = self.loans.enter_context(shared.borrowed())
                if shared in self.states:
                    methods[shared.put](self.states[shared])
                else:
                    methods["seed"](_fitted(shared, self.seed))

    @contextmanager
    def applied(self, goes_on: Callable[[], bool]) -> Iterator[None]:
        if self.loans is not None:
            yield
            return
        with ExitStack() as self.loans:
            try:
                self.cover()
                yield
            finally:
                taken, self.taken, self.loans = self.taken, {}, None
                if goes_on():
                    self.states = {each: methods[each.get]() for each, methods in taken.items()}


@lru_cache(maxsize=8)
def _fresh_state(shared: _Shared, seed: int) -> Any:
    methods = shared._stand_in()
    methods["seed"](_fitted(shared, seed))
    return _plain(methods[shared.get]())


def _fitted(shared: _Shared, seed: int) -> int:
    return seed if shared is _pythons() else seed % (2**32 - 5)  # numpy takes 32 bits


def _plain(state: Any) -> list[Any]:
    return [each.tobytes() if hasattr(each, "tobytes") else each for each in state]


def has_drawn(seed: Seed) -> bool:
    """Say whether the run in which a seed is in force has used a global generator."""
    return any(
        _plain(methods[shared.get]()) != _fresh_state(shared, seed.seed)
        for shared, methods in seed.taken.items()
    )
