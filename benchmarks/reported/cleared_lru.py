"""A cache is used while `clear` is building its table again."""

from repoze.lru import LRUCache
from together import together

cache = LRUCache(2)
together(lambda use: use(), cache.clear, lambda: cache.put("key", 1))
