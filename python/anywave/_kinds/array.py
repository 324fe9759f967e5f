"""Memory of our own that other libraries can adopt through DLPack."""

from functools import partial
from types import SimpleNamespace

import numpy as np

from .._device import open_device
from .._library import Handle, lib
from .._spec import DTYPES, Spec
from . import capsule


def allocate(device: str, size: int) -> Handle:
    handle = open_device(device)
    return Handle.create(lib.aw_malloc, partial(lib.aw_free, handle), handle, max(size, 1))


class Array:
    """A finished result, for any library's `from_dlpack`."""

    def __init__(self, spec: Spec) -> None:
        self.device, self.dtype, self.shape, self._strides = spec
        self._item = lib.aw_dtype_size(DTYPES[spec.dtype])
        self._memory = allocate(spec.device, spec.elements() * self._item)
        self.address = self._memory.value or 0

    def __repr__(self) -> str:
        return f"<anywave.Array {self.dtype}{list(self.shape)} on {self.device}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        backend, _, ordinal = self.device.partition(":")
        return capsule.DEVICE_TYPES[backend], int(ordinal or 0)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("an anywave.Array is shared only in place")
        # A capsule's deleter may run on any thread, or during shutdown, where a ctypes callback
        # would crash. So NumPy makes the capsule, never touching the data, and we relabel it.
        interface = {
            "version": 3,
            "data": (self.address, False),
            "typestr": f"i{self._item}",
            "shape": self.shape,
            "strides": tuple(stride * self._item for stride in self._strides),
        }
        stand_in = np.asarray(SimpleNamespace(__array_interface__=interface, owner=self))
        try:
            exported = stand_in.__dlpack__(max_version=max_version)
        except TypeError:  # NumPy before 2.1
            exported = stand_in.__dlpack__()
        tensor, _ = capsule.contents(exported)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        tensor.code = capsule.TYPE_CODES[self.dtype.rstrip("0123456789")]
        return exported
