"""What a tensor is, apart from its address, and the layout that results take."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ._capi import AW_MAX_RANK, aw_dtype, aw_layout, aw_tensor_desc
from ._errors import InvalidError, UnsupportedError
from ._library import lib, sized

DTYPES = {
    "float32": aw_dtype.AW_F32,
    "float16": aw_dtype.AW_F16,
    "bfloat16": aw_dtype.AW_BF16,
    "float64": aw_dtype.AW_F64,
    "int8": aw_dtype.AW_I8,
    "int32": aw_dtype.AW_I32,
    "int64": aw_dtype.AW_I64,
    "uint8": aw_dtype.AW_U8,
}
DTYPE_NAMES = {code: name for name, code in DTYPES.items()}

# The widest access that a kernel makes.
FULL_ALIGNMENT = 16


class Spec(NamedTuple):
    device: str
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements

    @classmethod
    def dense(cls, device: str, dtype: str, shape: Sequence[int], channels_last: bool) -> "Spec":
        desc = cls(device, dtype, tuple(shape), ()).descriptor()
        layout = aw_layout.AW_CHANNELS_LAST if channels_last else aw_layout.AW_CHANNELS_FIRST
        lib.aw_tensor_init(desc, desc.size, desc.dtype, desc.rank, desc.shape, layout)
        return cls.from_descriptor(device, desc)

    @classmethod
    def from_descriptor(cls, device: str, desc: aw_tensor_desc) -> "Spec":
        shape, strides = desc.shape[: desc.rank], desc.strides[: desc.rank]
        return cls(device, DTYPE_NAMES[desc.dtype], tuple(shape), tuple(strides))

    def descriptor(self, alignment: int = FULL_ALIGNMENT) -> aw_tensor_desc:
        if self.dtype not in DTYPES:
            raise UnsupportedError(f"a tensor is {self.dtype}; the types are {', '.join(DTYPES)}")
        if len(self.shape) > AW_MAX_RANK:
            raise InvalidError(f"a tensor has rank {len(self.shape)}; the most is {AW_MAX_RANK}")
        return sized(
            aw_tensor_desc,
            dtype=DTYPES[self.dtype],
            rank=len(self.shape),
            shape=tuple(self.shape),
            strides=self.strides,
            alignment=alignment,
        )

    def elements(self) -> int:
        return math.prod(self.shape)

    def addresses_like(self, other: "Spec") -> bool:
        """Equal, but for the strides that no address depends on."""
        return self[:3] == other[:3] and all(
            ours == theirs or size == 1
            for size, ours, theirs in zip(self.shape, self.strides, other.strides, strict=True)
        )

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)} with strides {list(self.strides)} on {self.device}"


def alignment_of(address: int) -> int:
    bits = address | FULL_ALIGNMENT
    return bits & -bits


def is_channels_last(*specs: Spec) -> bool:
    """The layout of the first tensor that has both channels and space to tell it by.

    Where none has, a channel stride of 1 is taken as the wish for channels last, as in PyTorch.
    """
    wished = False
    for spec in specs:
        space = [abs(s) for n, s in zip(spec.shape[2:], spec.strides[2:], strict=True) if n > 1]
        if space and spec.shape[1] > 1:
            return 0 < abs(spec.strides[1]) < min(space)
        wished = wished or (bool(space) and spec.strides[1] == 1)
    return wished
