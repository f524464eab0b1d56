"""A record as bytes, which js/unpack.js reads.

They are one zlib stream: the length of a JSON header, the header, and the columns that it points
to. Whole numbers are stored as differences, which are small and repeat.
"""

import json
import struct
import zlib
from typing import Any

import numpy as np

from ...analysis.facts.arrays import Array


def pack(record: dict[str, Any]) -> bytes:
    body = bytearray()

    def store(column: Array) -> dict[str, Any]:
        stored = column.astype("<f8") if column.dtype.kind == "f" else _differences(column)
        offset = len(body)
        body.extend(stored.data)
        body.extend(bytes(-len(body) % 8))
        return {"$column": [stored.itemsize, offset, len(stored)]}

    header = json.dumps(record, default=store, separators=(",", ":")).encode()
    header += b" " * (-(len(header) + 4) % 8)
    stream = zlib.compressobj(level=1)
    parts: tuple[bytes | bytearray, ...] = struct.pack("<I", len(header)), header, body
    return b"".join([*map(stream.compress, parts), stream.flush()])


def _differences(column: Array) -> Array:
    changes = np.diff(column.astype(np.int32, copy=False), prepend=np.int32(0))
    reach = max(-int(changes.min(initial=0)), int(changes.max(initial=0)))
    return changes.astype("<i1" if reach < 1 << 7 else "<i2" if reach < 1 << 15 else "<i4")
