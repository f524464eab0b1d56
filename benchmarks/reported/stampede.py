"""Threads that miss the cache together each call the function."""

from cachetools.func import lru_cache
from together import together

calls = []


@lru_cache
def load(key):
    calls.append(key)


together(load, "key", "key")
assert calls == ["key"]
