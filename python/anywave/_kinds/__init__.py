"""The kinds of tensor that calls accept, each with its own way to read, allocate and queue."""

import sys
from functools import cache

import numpy as np

from .._errors import InvalidError
from .dlpack import DLPackKind
from .kind import Kind, Tensor, View
from .ndarray import NumPyKind

__all__ = ["Kind", "Tensor", "View", "kind_of", "view_all"]


@cache
def _kind_of_type(tensor_type: type) -> Kind:
    if issubclass(tensor_type, np.ndarray):
        return NumPyKind()
    # Whoever holds one of PyTorch's tensors has imported it; nobody else should wait for that.
    if "torch" in sys.modules and issubclass(tensor_type, sys.modules["torch"].Tensor):
        from .pytorch import TorchKind  # noqa: PLC0415

        return TorchKind()
    if hasattr(tensor_type, "__dlpack__"):
        return DLPackKind()
    raise TypeError(f"expected a NumPy array or a DLPack tensor, got {tensor_type.__name__}")


def kind_of(tensor: Tensor) -> Kind:
    return _kind_of_type(tensor.__class__)


def view_all(tensors: dict[str, Tensor | None]) -> dict[str, View]:
    """Views of the tensors that are present. The one named "out" will be written."""
    views: dict[str, View] = {}
    first = None
    for name, tensor in tensors.items():
        if tensor is None:
            continue
        kind = kind_of(tensor)
        view = views[name] = kind.view(tensor, name == "out")
        first = first or kind
        if type(kind) is not type(first) and view[0].device != "cpu":
            raise InvalidError(
                f"{name} is on {view[0].device} and of another library than {next(iter(views))}, "
                "so their streams are not in step; convert one with from_dlpack"
            )
    return views
