"""Any other DLPack tensor: CuPy's, JAX's and the like.

DLPack does not say when a library may reuse memory, so these calls wait for the device.
"""

import sys

from .._errors import InvalidError, UnsupportedError
from .._library import lib
from .._spec import Spec
from . import capsule
from .array import Array, allocate
from .kind import Kind, Tensor, View

# What each back end's default stream is called in __dlpack__.
DEFAULT_STREAMS = {"cuda": 1, "hip": 0}


def _export(tensor: Tensor) -> tuple[str, object]:
    code, ordinal = tensor.__dlpack_device__()
    if code not in capsule.BACKENDS:
        raise UnsupportedError(f"a tensor has DLPack device type {code}; it needs a CPU or a GPU")
    backend = capsule.BACKENDS[code]
    device = backend if backend == "cpu" else f"{backend}:{ordinal}"
    stream = {} if backend == "cpu" else {"stream": DEFAULT_STREAMS[backend]}
    try:
        return device, tensor.__dlpack__(max_version=capsule.VERSION, **stream)
    except TypeError:  # a library from before DLPack 1.0
        return device, tensor.__dlpack__(**stream)


def _spec(device: str, tensor: capsule.DLTensor) -> Spec:
    dtype = f"{capsule.TYPE_FAMILIES.get(tensor.code, 'other')}{tensor.bits}"
    if tensor.lanes != 1:
        dtype += f"x{tensor.lanes}"
    shape = tuple(tensor.shape[: tensor.ndim])
    if not tensor.strides:
        return Spec.dense(device, dtype, shape, channels_last=False)
    return Spec(device, dtype, shape, tuple(tensor.strides[: tensor.ndim]))


class DLPackKind(Kind):
    def view(self, tensor: Tensor, writable: bool = False) -> View:
        device, exported = _export(tensor)
        contents, flags = capsule.contents(exported)
        if writable and flags & capsule.READ_ONLY:
            raise InvalidError("out is read-only")
        return _spec(device, contents), (contents.data or 0) + contents.byte_offset, exported

    def empty(self, spec: Spec, like: Tensor) -> tuple[Tensor, int]:
        array = Array(spec)
        return array, array.address

    def scratch(self, size: int, like: Tensor) -> tuple[object, int]:
        memory = allocate(self.view(like)[0].device, size)
        return memory, memory.value or 0

    def finish(self, stream: object, result: Tensor, like: Tensor) -> Tensor:
        lib.aw_stream_synchronize(stream)
        if not isinstance(result, Array):
            return result
        if hasattr(like, "__array_namespace__"):
            library = like.__array_namespace__()
        else:
            library = sys.modules.get(type(like).__module__.partition(".")[0])
        return library.from_dlpack(result) if hasattr(library, "from_dlpack") else result
