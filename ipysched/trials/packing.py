"""Pickles a model for another process."""

import io
from typing import Any

from ..host.seeds import generator
from ..kernel.objects import attributes_of, restore_attributes
from ..kernel.resource import Resource


def _unused(kind: type[Resource]) -> Resource:
    resource = kind.__new__(kind)
    Resource.__init__(resource, None)
    return resource


def _restore(resource: Resource, state: dict[str, Any]) -> None:
    restore_attributes(resource, attributes_of(resource) | state)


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
            # A channel, lock or mailbox travels empty, as every run finds it.
            of_a_run = {"_engine", *value._of_a_run()}
            state = {key: each for key, each in attributes_of(value).items() if key not in of_a_run}
            return _unused, (type(value),), state, None, None, _restore

    file = io.BytesIO()
    Pickler(file).dump(value)
    return file.getvalue()
