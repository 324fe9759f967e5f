"""The autoencoders of diffusion models."""

import ctypes
import os
from collections.abc import Callable

from ._capi import aw_tensor_desc, aw_vae_info, aw_vae_options
from ._device import borrow_stream, open_device
from ._device import device as describe_device
from ._errors import InvalidError
from ._kinds import Tensor, kind_of
from ._kinds.array import allocate
from ._library import Handle, lib, sized
from ._spec import DTYPE_NAMES, DTYPES, Spec

MODEL_DTYPES = ("float32", "float16", "bfloat16")
CIRCULAR_AXES = ("", "x", "y", "xy")


def _span(spec: Spec) -> tuple[int, int]:
    """The bytes from a tensor's lowest element to its element 0, and to its end."""
    size = ctypes.c_size_t()
    lib.aw_tensor_bytes(spec.descriptor(), ctypes.byref(size))
    below = sum((1 - n) * min(step, 0) for n, step in zip(spec.shape, spec.strides, strict=True))
    return below * lib.aw_dtype_size(DTYPES[spec.dtype]), size.value


class Vae:
    """An AutoencoderKL, TAESD or TAEF2 from a safetensors file.

    `dtype` is what it computes in: by default float32 on the CPU and float16 on a GPU. `circular`
    is "x", "y" or "xy", for images that tile. Tensors are [N, channels, height, width], on the
    model's device or the CPU, and a result has its argument's kind, type and device.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        device: object = None,
        dtype: object = None,
        circular: str = "",
    ) -> None:
        self.device = describe_device(None if device is None else str(device)).id
        default = "float32" if self.device == "cpu" else "float16"
        name = str(getattr(dtype, "__name__", dtype or default)).removeprefix("torch.")
        if name not in MODEL_DTYPES:
            raise InvalidError(f"dtype is {name}; it must be one of {', '.join(MODEL_DTYPES)}")
        if circular not in CIRCULAR_AXES:
            raise InvalidError(f"circular is {circular!r}; it must be one of {CIRCULAR_AXES}")
        wraps = ("y" in circular, "x" in circular)
        options = sized(aw_vae_options, dtype=DTYPES[name], circular=wraps)
        arguments = open_device(self.device), os.fsencode(path), options
        self._handle = Handle.create(lib.aw_vae_open, lib.aw_vae_destroy, *arguments)

    def _info(self) -> aw_vae_info:
        info = sized(aw_vae_info)
        lib.aw_vae_describe(self._handle, info)
        return info

    @property
    def dtype(self) -> str:
        """The type in use: float16 becomes bfloat16 once it has overflowed."""
        return DTYPE_NAMES[self._info().dtype]

    @property
    def latent_channels(self) -> int:
        return int(self._info().latent_channels)

    @property
    def image_range(self) -> tuple[float, float]:
        """The values of black and white."""
        return self._info().black, 1.0

    def decode(self, latent: Tensor) -> Tensor:
        """Turns latents in decoder space into images, which are not clamped."""
        return self._run(lib.aw_vae_decode_output, lib.aw_vae_decode, latent)

    def encode(self, image: Tensor) -> Tensor:
        """Turns images into latents in decoder space: for AutoencoderKL, their means."""
        return self._run(lib.aw_vae_encode_output, lib.aw_vae_encode, image)

    def _run(self, describe: Callable[..., None], run: Callable[..., None], x: Tensor) -> Tensor:
        kind = kind_of(x)
        spec, source, _owner = kind.view(x)
        if spec.device not in (self.device, "cpu"):
            raise InvalidError(f"the tensor is on {spec.device}, but the VAE is on {self.device}")
        x_desc, y_desc = spec.descriptor(), sized(aw_tensor_desc)
        describe(self._handle, x_desc, y_desc)
        y_spec = Spec.from_descriptor(spec.device, y_desc)
        y, target = kind.empty(y_spec, x)
        stream = borrow_stream(self.device, kind.stream(x))
        if spec.device == self.device:
            run(self._handle, stream, x_desc, source, y_desc, target)
        elif spec.elements():
            (below, x_bytes), (_, y_bytes) = _span(spec), _span(y_spec)
            x_copy, y_copy = allocate(self.device, x_bytes), allocate(self.device, y_bytes)
            lib.aw_copy(stream, x_copy, source - below, x_bytes)
            run(self._handle, stream, x_desc, (x_copy.value or 0) + below, y_desc, y_copy)
            lib.aw_copy(stream, target, y_copy, y_bytes)
            lib.aw_stream_synchronize(stream)
        return kind.finish(stream, y, x)
