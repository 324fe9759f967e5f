"""Fast convolution on NVIDIA GPUs, AMD GPUs and CPUs, for NumPy arrays and any DLPack tensor."""

import importlib
from types import ModuleType

from ._conv import conv, conv_grad_bias, conv_grad_input, conv_grad_weight, conv_transpose
from ._device import Device, device, devices
from ._errors import (
    CompileError,
    DriverError,
    Error,
    FileError,
    InvalidError,
    NoDeviceError,
    NotFoundError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._index import Index, index_factory, read_index, write_index
from ._kinds.array import Array
from ._kmeans import kmeans, kmeans_step
from ._knn import knn, knn_streamed
from ._library import lib as _lib
from ._plan import PackedWeights, Plan, Verdict
from ._settings import configure, settings
from ._topk import TOPK_LIMIT, topk
from ._vae import Vae, VaeStep

__version__: str = _lib.aw_version().decode()

__all__ = [
    "TOPK_LIMIT",
    "Array",
    "CompileError",
    "Device",
    "DriverError",
    "Error",
    "FileError",
    "Index",
    "InvalidError",
    "NoDeviceError",
    "NotFoundError",
    "OutOfMemoryError",
    "PackedWeights",
    "Plan",
    "UnsupportedError",
    "Vae",
    "VaeStep",
    "Verdict",
    "configure",
    "conv",
    "conv_grad_bias",
    "conv_grad_input",
    "conv_grad_weight",
    "conv_transpose",
    "device",
    "devices",
    "index_factory",
    "kmeans",
    "kmeans_step",
    "knn",
    "knn_streamed",
    "read_index",
    "settings",
    "topk",
    "write_index",
]


def __getattr__(name: str) -> ModuleType:
    """The modules that need PyTorch are imported when they are first named."""
    if name in ("torch", "distributed"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
