"""A thread picks entries to evict from a cache that others have just emptied."""

import jmespath
from together import together

jmespath.parser.Parser._MAX_SIZE = 4
for name in "abcd":
    jmespath.compile(name)
together(jmespath.compile, "e", "e", "e")
