"""NumPy arrays, with bfloat16 as ml_dtypes defines it."""

from functools import cache
from typing import Any

import numpy as np

from .._errors import InvalidError
from .._spec import Spec
from .kind import Kind, Tensor, View

CACHE_LINE = 64


@cache
def _name(dtype: np.dtype[Any]) -> str:
    return dtype.name if dtype.isnative else f"byte-swapped {dtype.name}"


class NumPyKind(Kind):
    def view(self, tensor: Tensor, writable: bool = False) -> View:
        flags, size = tensor.flags, tensor.itemsize
        if not flags.aligned:
            raise InvalidError(f"an array's address or strides are no multiple of {size} bytes")
        if writable and not flags.writeable:
            raise InvalidError("out is read-only")
        strides = tuple([stride // size for stride in tensor.strides])
        return Spec("cpu", _name(tensor.dtype), tensor.shape, strides), tensor.ctypes.data, tensor

    def empty(self, spec: Spec, like: Tensor) -> tuple[Tensor, int]:
        dtype = like.dtype if _name(like.dtype) == spec.dtype else np.dtype(spec.dtype)
        return host_array(spec, dtype)

    def scratch(self, size: int, like: Tensor) -> tuple[object, int]:
        return host_array(Spec("cpu", "int8", (size,), (1,)), np.dtype(np.int8))


def host_array(spec: Spec, dtype: np.dtype[Any]) -> tuple[Tensor, int]:
    """Starts on a cache line, which NumPy's own arrays do not: vector stores would straddle two."""
    memory = np.empty(spec.elements() * dtype.itemsize + CACHE_LINE, np.uint8)
    address = memory.ctypes.data
    offset = -address % CACHE_LINE
    strides = [stride * dtype.itemsize for stride in spec.strides]
    return np.ndarray(spec.shape, dtype, memory, offset, strides), address + offset
