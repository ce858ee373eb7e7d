"""Tensors as NumPy arrays. NumPy is imported on first use, so that the rest works without it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from graft._errors import Error

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from graft._native import TensorParts, TensorView

# NumPy's and ml_dtypes' names, at the numbers that ONNX gives the types.
_NAMES = (
    *("", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object", "bool"),
    *("float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4"),
    *("float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2"),
)
_STRING = _NAMES.index("object")
_FIRST_OF_ML_DTYPES = _NAMES.index("bfloat16")
_PACKED_BITS = {"uint4": 4, "int4": 4, "float4_e2m1fn": 4, "uint2": 2, "int2": 2}


class _Memory:
    """Read-only bytes that the extension keeps alive for `owner`."""

    def __init__(self, address: int, size: int, owner: object) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (size,),
            "data": (address, True),
        }


def dtype_of(element: int) -> np.dtype[Any]:
    import numpy as np

    if not 0 < element < len(_NAMES):
        raise Error(f"element type {element} has no NumPy form")
    if element < _FIRST_OF_ML_DTYPES:
        return np.dtype(_NAMES[element])
    import ml_dtypes

    return np.dtype(getattr(ml_dtypes, _NAMES[element]))


def to_array(view: TensorView) -> NDArray[Any]:
    import numpy as np

    element, dims, strings, address, size, owner = view
    dtype = dtype_of(element)
    flat: NDArray[Any]
    if element == _STRING:
        flat = np.array(strings, dtype)
    else:
        flat = np.asarray(_Memory(address, size, owner)) if size else np.empty(0, np.uint8)
        if bits := _PACKED_BITS.get(dtype.name):
            fields = flat[:, None] >> np.arange(0, 8, bits, dtype=np.uint8) & (1 << bits) - 1
            flat = fields.ravel()[: math.prod(dims)]
        flat = flat.view(dtype)
    array = flat.reshape(dims)
    array.flags.writeable = False
    return array


def from_array(data: ArrayLike) -> TensorParts:
    import numpy as np

    array = np.asarray(data)
    if array.dtype.kind in "OSU":
        return _STRING, array.shape, array.ravel().tolist(), b""
    if array.dtype.name not in _NAMES:
        raise Error(f"ONNX has no element type for {array.dtype}")
    packed = array if array.dtype.isnative else array.byteswap()
    if bits := _PACKED_BITS.get(array.dtype.name):
        padded = np.pad(array.ravel().view(np.uint8), (0, -array.size % (8 // bits)))
        fields = padded.reshape(-1, 8 // bits) & (1 << bits) - 1
        packed = np.bitwise_or.reduce(fields << np.arange(0, 8, bits, dtype=np.uint8), axis=1)
    return _NAMES.index(array.dtype.name), array.shape, [], packed.tobytes()
