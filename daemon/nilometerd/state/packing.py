"""Dataclasses of numbers, text and arrays as bytes. Unlike a pickle, reading them can run no code.

Layout: CRC-32 of the rest, the length of a JSON document, the document, then the arrays that it points into.
"""

import json
import math
import struct
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from nilometer.periods import Period, period_named

_HEAD = struct.Struct("<II")


class DamagedError(ValueError):
    """The bytes are not those that were written."""


class Packer:
    def __init__(self, *kinds: type, **earlier: Callable[..., object]) -> None:
        """`earlier` builds today's values from the fields of kinds that an earlier format stored."""
        self._kinds = {kind.__name__: kind for kind in kinds} | earlier | {"Period": period_named}

    def pack(self, value: object) -> bytes:
        arrays: list[bytes] = []
        size = 0

        def plain(item: Any) -> Any:
            nonlocal size
            if isinstance(item, np.generic):
                return item.item()
            if isinstance(item, Period):
                return {"@": "Period", "name": item.name}
            if isinstance(item, np.ndarray):
                place = {"@": "array", "at": [item.dtype.str, item.shape, size]}
                arrays.append(item.tobytes() + bytes(-item.nbytes % 8))
                size += len(arrays[-1])
                return place
            fields = self._kinds[type(item).__name__].__match_args__  # type: ignore[union-attr]
            return {"@": type(item).__name__, **{name: getattr(item, name) for name in fields}}

        document = json.dumps(value, default=plain, separators=(",", ":")).encode()
        document += b" " * (-len(document) % 8)
        body = b"".join([document, *arrays])
        return _HEAD.pack(zlib.crc32(body), len(document)) + body

    def unpack(self, packed: bytes) -> Any:
        if not isinstance(packed, bytes):  # In SQLite one flipped bit turns a blob into text.
            raise DamagedError("it is not binary")
        # Kernels are compiled for writable arrays, so the arrays are views of a copy.
        body = memoryview(bytearray(packed))[_HEAD.size :]
        if len(packed) < _HEAD.size or (head := _HEAD.unpack_from(packed))[0] != zlib.crc32(body):
            raise DamagedError("its checksum is wrong")
        length = head[1]

        def revive(item: dict[str, Any]) -> Any:
            kind = item.pop("@", None)
            if kind == "array":
                dtype, shape, offset = item["at"]
                return np.frombuffer(body, dtype, math.prod(shape), length + offset).reshape(shape)
            return item if kind is None else self._kinds[kind](**item)

        try:
            return json.loads(bytes(body[:length]), object_hook=revive)
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedError(f"its contents are not understood: {error!r}") from error
