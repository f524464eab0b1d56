"""Pickles a model for another process."""

import io
from typing import Any

from ..host.seeds import generator
from ..kernel.resource import Resource


def dumps(value: object) -> bytes:
    import cloudpickle

    shared = {id(generator(index)): index for index in (0, 1)}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            # After `from random import random`, a copy would be a generator that no seed reaches.
            if id(value) in shared:
                return generator, (shared[id(value)],)
            if not isinstance(value, Resource):
                return super().reducer_override(value)
            return value._reduce_to_unused()  # even beside a paused run, as every run finds it

    file = io.BytesIO()
    Pickler(file).dump(value)
    return file.getvalue()
