"""Tallies as bytes.

After a version byte and the length of what is compressed comes one zstd frame. It holds a line of JSON, which
names the segment values and lists each array's name, type and shape, and then the arrays in that order. A
later release can add arrays, and readers pass over those they do not know.
"""

import math
import struct
from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa

from rocmon.arrays import narrowed
from rocmon.errors import StoreError
from rocmon.metrics.tally import Tally

_VERSION = 1
_PREFIX = struct.Struct("<BQ")
_PLAIN = ("offsets", "counts", "flagged", "rejected", "assumed", "digits")


def encode(tally: Tally, values: Sequence[str]) -> bytes:
    """`values` names the segment value of each of the tally's windows."""
    arrays = {name: getattr(tally, name) for name in _PLAIN}
    # Sorted doubles differ little in their bits. Byte by byte, the high ends of those steps compress away.
    steps = tally.scores.view(np.uint64).copy()
    steps[1:] -= tally.scores.view(np.uint64)[:-1]
    arrays["score_steps"] = steps.astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T
    # The type must follow from the counts alone, or equal tallies would differ as bytes.
    arrays["counts"] = narrowed(tally.counts)
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    header = orjson.dumps({"values": values, "sign": tally.sign, "arrays": layout})
    body = b"".join([header, b"\n", *(array.tobytes() for array in arrays.values())])
    return _PREFIX.pack(_VERSION, len(body)) + bytes(pa.compress(body, "zstd", asbytes=True))


def decode(data: bytes) -> tuple[Tally, list[str]]:
    version, size = _PREFIX.unpack_from(data)
    if version != _VERSION:
        raise StoreError("The store holds tallies from a newer release of rocmon. Upgrade rocmon.")
    body = pa.decompress(memoryview(data)[_PREFIX.size :], size, "zstd", asbytes=True)
    position = body.index(b"\n") + 1
    header = orjson.loads(body[:position])
    arrays = {}
    for name, dtype, shape in header["arrays"]:
        arrays[name] = np.frombuffer(body, dtype, math.prod(shape), position).reshape(shape)
        position += arrays[name].nbytes
    steps = np.ascontiguousarray(arrays["score_steps"].T).view("<u8").ravel()
    scores = steps.cumsum(dtype=np.uint64).view(np.float64)
    return Tally(scores=scores, sign=header["sign"], **{name: arrays[name] for name in _PLAIN}), header["values"]
