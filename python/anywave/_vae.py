"""The autoencoders of diffusion models."""

import ctypes
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from ._capi import aw_tensor_desc, aw_vae_info, aw_vae_observer, aw_vae_options, aw_vae_step
from ._device import borrow_stream, open_device
from ._device import device as describe_device
from ._errors import InvalidError
from ._kinds import Tensor, kind_of
from ._kinds.array import allocate
from ._library import Handle, lib, sized
from ._spec import DTYPE_NAMES, DTYPES, Spec

MODEL_DTYPES = ("float32", "float16", "bfloat16")
CIRCULAR_AXES = ("", "x", "y", "xy")


class VaeStep(NamedTuple):
    """One call of a decode or an encode. `done` is the share of the sample's work so far."""

    layer: str
    line: str
    solver: str
    operations: float
    milliseconds: float
    done: float


Observer: TypeAlias = Callable[[VaeStep], object]


def _bytes(size: int | str | None) -> int:
    """0 stands for no limit."""
    result = ctypes.c_size_t()
    lib.aw_size_parse(str(size or 0).encode(), ctypes.byref(result))
    return 0 if result.value == ctypes.c_size_t(-1).value else result.value


def _span(spec: Spec) -> tuple[int, int]:
    """The bytes from a tensor's lowest element to its element 0, and to its end."""
    size = ctypes.c_size_t()
    lib.aw_tensor_bytes(spec.descriptor(), ctypes.byref(size))
    below = sum((1 - n) * min(step, 0) for n, step in zip(spec.shape, spec.strides, strict=True))
    return below * lib.aw_dtype_size(DTYPES[spec.dtype]), size.value


class Vae:
    """An AutoencoderKL, TAESD or TAEF2 from a safetensors file.

    `dtype` is what it computes in: by default float32 on the CPU and float16 on a GPU. `circular`
    is "x", "y" or "xy", for images that tile. `memory_limit` is in bytes, or a text like "1.5G".

    Tensors are [N, channels, height, width], on the model's device or the CPU, and a result has its
    argument's kind, type and device. An `observer` is told of each step as it finishes, and must
    not use the model.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        device: object = None,
        dtype: object = None,
        circular: str = "",
        memory_limit: int | str | None = None,
        allow_tf32: bool = False,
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
        options.memory_limit, options.allow_tf32 = _bytes(memory_limit), allow_tf32
        self._turn = threading.Lock()  # an observer belongs to one call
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

    @property
    def device_bytes(self) -> int:
        """The memory that it holds now, for weights and activations."""
        return int(self._info().device_bytes)

    def decode(self, latent: Tensor, *, observer: Observer | None = None) -> Tensor:
        """Turns latents in decoder space into images, which are not clamped."""
        with self._turn, self._observed(observer), self._overflow_told():
            return self._run(lib.aw_vae_decode_output, lib.aw_vae_decode, latent)

    def encode(self, image: Tensor, *, observer: Observer | None = None) -> Tensor:
        """Turns images into latents in decoder space: for AutoencoderKL, their means."""
        with self._turn, self._observed(observer), self._overflow_told():
            return self._run(lib.aw_vae_encode_output, lib.aw_vae_encode, image)

    @contextmanager
    def _overflow_told(self) -> Iterator[None]:
        before = self.dtype
        yield
        if self.dtype != before:
            message = "the VAE overflows float16, so it runs in bfloat16 from now on"
            warnings.warn(message, RuntimeWarning, stacklevel=4)

    @contextmanager
    def _observed(self, observer: Observer | None) -> Iterator[None]:
        """An exception cannot pass through C, so the observer's first is raised afterwards."""
        if observer is None:
            yield
            return
        errors: list[BaseException] = []

        def tell(_: int, pointer: "ctypes._Pointer[aw_vae_step]") -> None:
            step = pointer.contents
            names = (text.decode(errors="replace") for text in (step.layer, step.line, step.solver))
            try:
                if not errors:
                    observer(VaeStep._make((*names, step.operations, step.milliseconds, step.done)))
            except BaseException as error:
                errors.append(error)

        callback = aw_vae_observer(tell)
        lib.aw_vae_observe(self._handle, callback, None)
        try:
            yield
        finally:
            lib.aw_vae_observe(self._handle, aw_vae_observer(), None)
        if errors:
            raise errors[0]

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
