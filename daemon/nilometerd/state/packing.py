"""Dataclasses of numbers, text and arrays as bytes. Unlike a pickle, reading them can run no code.

Layout: CRC-32 of the rest, the length of a MessagePack document, the document, then the arrays that it points into.
State formats 1 to 3 had a JSON document, and a row keeps it until it is next saved.

Given a row of the same size, SQLite writes only the pages that differ. So the large arrays of a window that has
rolled on are placed where its remaining periods were before.
"""

import json
import math
import struct
import zlib
from collections.abc import Callable, Mapping
from itertools import repeat
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from nilometer.periods import Period, period_named

_HEAD = struct.Struct("<II")
_ARRAY = msgpack.ExtType(0, b"")
"""Stands for the next array in the document's table."""
_DTYPES = {
    dtype.str: dtype
    for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]
    for dtype in (np.dtype(code), np.dtype(code).newbyteorder())
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_view: Callable[..., NDArray[Any]] = np.ndarray
_ALIGNMENT = 16
_BLOCK = 1024
"""Bytes. Where anything rolls, arrays of this size or more take whole blocks, so that they seldom push others along.
A rolling one has a block to spare, and moves back once it has crossed that."""
_ZEROS = bytes(2 * _BLOCK)


class DamagedError(ValueError):
    """The bytes are not those that were written."""


class Packer:
    def __init__(
        self,
        *kinds: type,
        rolling: Mapping[type, Callable[[Any], int]] = {},
        **earlier: Callable[..., object],
    ) -> None:
        """`rolling` gives the number of the first row, for kinds whose arrays gain rows and lose their oldest.

        `earlier` builds today's values from the fields of kinds that an earlier format stored.
        """
        self._kinds = {kind.__name__: kind for kind in kinds} | earlier | {"Period": period_named}
        self._fields = {kind: vars(kind)["__match_args__"] for kind in kinds} | {Period: ("name",)}
        self._rolling = rolling

    def pack(self, value: object) -> bytes:
        arrays: list[NDArray[Any]] = []
        first_rows: dict[int, int] = {}

        def plain(item: Any) -> Any:
            kind = type(item)
            if kind is np.ndarray:
                arrays.append(item)
                return _ARRAY
            if isinstance(item, np.generic):
                return item.item()
            kind = Period if isinstance(item, Period) else kind
            fields = {name: getattr(item, name) for name in self._fields[kind]}
            if kind in self._rolling:
                first_rows.update(zip(map(id, fields.values()), repeat(self._rolling[kind](item))))
            fields["@"] = kind.__name__
            return fields

        tree = msgpack.packb(value, default=plain, unicode_errors="surrogatepass")
        offsets, pieces = _laid_out(arrays, first_rows)
        table = [one.shape for one in arrays], [_DTYPE_NAMES[one.dtype] for one in arrays], offsets
        document = msgpack.packb([tree, *table])
        gap = _ZEROS[: -(_HEAD.size + len(document)) % (_BLOCK if first_rows else _ALIGNMENT)]
        body, checksum = [gap, document, *pieces], 0
        for piece in body:
            checksum = zlib.crc32(piece, checksum)
        return b"".join([_HEAD.pack(checksum, len(gap) + len(document)), *body])

    def unpack(self, packed: bytes) -> Any:
        if not isinstance(packed, bytes):  # In SQLite one flipped bit turns a blob into text.
            raise DamagedError("it is not binary")
        # Kernels are compiled for writable arrays, so the arrays are views of a copy.
        body = memoryview(bytearray(packed))[_HEAD.size :]
        if len(packed) < _HEAD.size or (head := _HEAD.unpack_from(packed))[0] != zlib.crc32(body):
            raise DamagedError("its checksum is wrong")
        document, data, kinds = bytes(body[: head[1]]).lstrip(b"\0"), body[head[1] :], self._kinds

        def revive(item: dict[str, Any]) -> Any:
            kind = item.pop("@", None)
            if kind == "array":  # Only JSON has these.
                dtype, shape, offset = item["at"]
                return np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
            return item if kind is None else kinds[kind](**item)

        try:
            if document.startswith((b"[", b"{")):
                return json.loads(document, object_hook=revive)
            tree, shapes, dtypes, offsets = msgpack.unpackb(document)
            arrays = map(_view, shapes, map(_DTYPES.__getitem__, dtypes), repeat(data), offsets)
            return msgpack.unpackb(
                tree,
                object_hook=revive,
                ext_hook=lambda *_: next(arrays),
                unicode_errors="surrogatepass",
            )
        except (ValueError, KeyError, TypeError, StopIteration) as error:
            raise DamagedError(f"its contents are not understood: {error!r}") from error


def _laid_out(arrays: list[NDArray[Any]], first_rows: dict[int, int]) -> tuple[list[int], list[Any]]:
    """Each array's offset, and the pieces that hold them all. `first_rows` goes by `id`."""
    pieces: list[Any] = []
    offsets, size, unit = [], 0, _BLOCK if first_rows else _ALIGNMENT
    for one in arrays:
        length = one.nbytes
        if length < _BLOCK:
            offsets.append(size)
            pieces += one.tobytes(), _ZEROS[: -length % _ALIGNMENT]
            size += length + -length % _ALIGNMENT
            continue
        start, room, shift = size + -size % unit, length + -length % unit, 0
        if id(one) in first_rows:
            room, shift = room + _BLOCK, first_rows[id(one)] * (length // len(one)) % _BLOCK
        offsets.append(start + shift)
        pieces += _ZEROS[: start + shift - size], np.ascontiguousarray(one), _ZEROS[: room - shift - length]
        size = start + room
    return offsets, [*pieces, _ZEROS[: -size % unit]]
