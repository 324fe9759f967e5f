"""PyTorch's tensors, on its current stream and from its allocator."""

from functools import cache

import torch

from .._errors import UnsupportedError
from .._spec import DTYPES, Spec
from .kind import Kind, Tensor, View

TORCH_DTYPES = {name: getattr(torch, name) for name in DTYPES}

# The public torch.cuda.current_stream builds a Stream object, which takes microseconds.
_current_stream = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda i: torch.cuda.current_stream(i).cuda_stream
)


@cache
def _names(device: torch.device, dtype: torch.dtype) -> tuple[str, str]:
    if device.type not in ("cpu", "cuda"):
        raise UnsupportedError(f"a tensor is on {device}; it must be on the CPU or a GPU")
    place = (
        "cpu"
        if device.type == "cpu"
        else f"{'hip' if torch.version.hip else 'cuda'}:{device.index}"
    )
    return place, str(dtype).removeprefix("torch.")


class TorchKind(Kind):
    def view(self, tensor: Tensor, writable: bool = False) -> View:
        if tensor.layout is not torch.strided or tensor.is_neg():
            raise UnsupportedError("a tensor is sparse or lazily negated; it must be plain memory")
        if writable:
            torch.autograd.graph.increment_version(tensor)  # so autograd notices the change
        device, dtype = _names(tensor.device, tensor.dtype)
        return Spec(device, dtype, tensor.shape, tensor.stride()), tensor.data_ptr(), tensor

    def empty(self, spec: Spec, like: Tensor) -> tuple[Tensor, int]:
        dtype = TORCH_DTYPES[spec.dtype]
        tensor = torch.empty_strided(spec.shape, spec.strides, dtype=dtype, device=like.device)
        return tensor, tensor.data_ptr()

    def scratch(self, size: int, like: Tensor) -> tuple[object, int]:
        tensor = torch.empty(size, dtype=torch.uint8, device=like.device)
        return tensor, tensor.data_ptr()

    def stream(self, like: Tensor) -> int:
        return int(_current_stream(like.get_device())) if like.is_cuda else 0
