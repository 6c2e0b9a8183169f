"""Puts partial results into bytes from which their arrays can be read in place, since they may be large."""

import pickle
import struct
from collections.abc import Buffer, Sequence
from itertools import accumulate, pairwise
from typing import Any

_SIZE = struct.Struct("<Q")


def joined(parts: Sequence[Buffer]) -> bytes:
    sizes = [memoryview(part).nbytes for part in parts]
    return b"".join([struct.pack(f"<{len(sizes) + 1}Q", len(sizes), *sizes), *parts])


def split(whole: Buffer) -> list[memoryview]:
    (count,), view = _SIZE.unpack_from(whole), memoryview(whole)
    edges = accumulate(struct.unpack_from(f"<{count}Q", whole, _SIZE.size), initial=_SIZE.size * (count + 1))
    return [view[start:stop] for start, stop in pairwise(edges)]


def dumps(result: object) -> bytes:
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(result, protocol=5, buffer_callback=arrays.append)
    return joined([rest, *(array.raw() for array in arrays)])


def loads(packed: Buffer) -> Any:
    """The result's arrays are views of `packed`, and read-only if that is."""
    rest, *arrays = split(packed)
    return pickle.loads(rest, buffers=arrays)
