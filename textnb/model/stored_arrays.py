"""The arrays that a model file can hold, and compressing them."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

DTYPES = {"|b1", "|u1", "<u2", "<u4", "<u8", "<i4", "<i8", "<f2", "<f4", "<f8"}


class Deflated(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    zlib: bytes


def deflated(array: NDArray[Any]) -> Deflated:
    """Byte-shuffled first, as in HDF5: all the values' first bytes, then all their second..."""
    by_value = array.reshape(-1).view(np.uint8).reshape(-1, array.itemsize)
    return Deflated(array.dtype.str, array.shape, isal_zlib.compress(by_value.T.copy().data))


def inflated(dtype: str, shape: tuple[int, ...], zlib: bytes) -> NDArray[Any]:
    """The reverse of `deflated`. Content of another size raises ValueError."""
    if dtype not in DTYPES or min(shape) < 1:
        raise ValueError("an array has an impossible type or shape")
    width = np.dtype(dtype).itemsize
    size = prod(shape) * width
    try:
        content = isal_zlib.decompressobj().decompress(zlib, size + 1)
    except isal_zlib.error as error:  # type: ignore[misc]  # its stub calls it an instance
        raise ValueError("an array can't be decompressed") from error
    if len(content) != size:
        raise ValueError("an array's content doesn't fit its shape")
    by_byte = np.frombuffer(content, np.uint8).reshape(width, -1)
    return np.stack(tuple(by_byte), axis=1).view(dtype).reshape(shape)
