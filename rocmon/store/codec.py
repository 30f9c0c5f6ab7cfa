"""Tallies as bytes.

After a version byte and the length of what is compressed comes one zstd frame. It holds a line of JSON, which
names the segment values and lists each array's name, type and shape, and then the arrays in that order. An array
that is not listed is empty, so a later release can add one without rewriting what is stored.
"""

import math
import struct

import numpy as np
import orjson

from rocmon.arrays import narrowed
from rocmon.errors import StoreError
from rocmon.metrics.grouped import GroupedTally
from rocmon.metrics.tally import Tally

_VERSION = 1
_PREFIX = struct.Struct("<BQ")


def encode(grouped: GroupedTally) -> bytes:
    import pyarrow as pa  # Commands that touch no tally start faster without it.

    tally = grouped.tally
    arrays = {name: narrowed(array) for name, array in tally.arrays("entry").items()} | tally.arrays("window")
    # Sorted doubles differ little in their bits. Byte by byte, the high ends of those steps compress away.
    steps = tally.scores.view(np.uint64).copy()
    steps[1:] -= tally.scores.view(np.uint64)[:-1]
    arrays["score_steps"] = steps.astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T
    arrays |= {"offsets": tally.offsets, "groups": grouped.groups}
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    header = orjson.dumps({"values": grouped.values.tolist(), "sign": tally.sign, "arrays": layout})
    body = b"".join([header, b"\n", *(array.tobytes() for array in arrays.values())])
    return _PREFIX.pack(_VERSION, len(body)) + bytes(pa.compress(body, "zstd", asbytes=True))


def decode(data: bytes) -> GroupedTally:
    import pyarrow as pa

    version, size = _PREFIX.unpack_from(data)
    if version != _VERSION:
        raise StoreError("The store holds tallies from a newer release of rocmon. Upgrade rocmon.")
    body = pa.decompress(memoryview(data)[_PREFIX.size :], size, "zstd", asbytes=True)
    position = body.index(b"\n") + 1
    header = orjson.loads(body[:position])
    arrays = {"groups": np.zeros(len(header["values"]), np.int64)}
    for name, dtype, shape in header["arrays"]:
        arrays[name] = np.frombuffer(body, dtype, math.prod(shape), position).reshape(shape)
        position += arrays[name].nbytes
    steps = np.ascontiguousarray(arrays.pop("score_steps").T).view("<u8").ravel()
    groups, offsets, scores = (
        arrays.pop("groups"),
        arrays.pop("offsets"),
        steps.cumsum(dtype=np.uint64).view(np.float64),
    )
    return GroupedTally(Tally.of(offsets, scores, header["sign"], **arrays), groups, np.array(header["values"], object))
