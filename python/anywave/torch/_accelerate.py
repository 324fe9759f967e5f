"""Gives a diffusers AutoencoderKL the fused decoder."""

import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch
from torch import nn

from .._errors import Error
from .._kinds import kind_of
from .._vae import Vae
from ._decoder_check import NotFusableError, circular_axes
from ._stats import counted
from ._switch import switch

Model = TypeVar("Model", bound=nn.Module)
Weights = dict[str, torch.Tensor]


class _Setup(NamedTuple):
    """All but the weights' values that a loaded model depends on."""

    device: str
    dtype: torch.dtype
    circular: str
    allow_tf32: bool
    shapes: tuple[tuple[str, torch.Size], ...]


def _compute_type(sample: torch.Tensor, weights: Weights) -> torch.dtype:
    """Refuses what PyTorch alone can do, and what it would raise an error for."""
    tensors = [sample, *weights.values()]
    if any(type(tensor) not in (torch.Tensor, nn.Parameter) for tensor in tensors):
        raise NotFusableError("a tensor is of a subclass")
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        raise NotFusableError("a gradient is wanted; decode under torch.no_grad()")
    if torch._C._are_functorch_transforms_active() or torch._C._get_tracing_state():
        raise NotFusableError("the call is being transformed or traced")
    if len({tensor.device for tensor in tensors}) > 1 or not (sample.is_cpu or sample.is_cuda):
        raise NotFusableError("the tensors are not all on the CPU, or on one GPU")
    if sample.is_cuda and torch.cuda.is_current_stream_capturing():
        raise NotFusableError("the stream is being captured")
    autocast = torch.is_autocast_enabled(sample.device.type)
    if len({tensor.dtype for tensor in tensors[autocast:]}) > 1:
        raise NotFusableError("the tensors have different types")
    if not autocast or tensors[-1].dtype == torch.float64:
        return sample.dtype
    return torch.get_autocast_dtype(sample.device.type)


def _bits(weights: Weights) -> torch.Tensor:
    """Version counters miss a write through `.data`, which is how adapters are often merged."""
    flat = torch.cat([weight.reshape(-1) for weight in weights.values()])
    return flat.view(torch.int16 if flat.element_size() == 2 else torch.int32)


def _load(weights: Weights, setup: _Setup) -> Vae:
    from safetensors.torch import save_file  # noqa: PLC0415  (it comes with diffusers)

    on_host = {
        f"decoder.{name}": weight.to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, weight in weights.items()
    }
    with tempfile.TemporaryDirectory(prefix="anywave-") as folder:
        path = Path(folder, "decoder.safetensors")
        save_file(on_host, path)
        try:
            return Vae(
                path,
                device=setup.device,
                dtype=setup.dtype,
                circular=setup.circular,
                allow_tf32=setup.allow_tf32,
            )
        except Error as error:
            raise NotFusableError(str(error).replace(str(path), "the decoder")) from error


class _FusedForward:
    """Stands in for a decoder's `forward`."""

    def __init__(self, decoder: nn.Module, patched: Callable[..., Any] | None) -> None:
        self.decoder, self.patched = decoder, patched
        self._lock = threading.Lock()
        self._loaded: tuple[_Setup, torch.Tensor, Vae | str] | None = None

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A copy of the model loads its own."""
        return type(self), (self.decoder, self.patched)

    def _model(self, weights: Weights, setup: _Setup) -> Vae:
        """The loaded model, or the reason why it would not load, lasts until something changes."""
        bits, loaded = _bits(weights), self._loaded
        if not (
            loaded
            and loaded[0] == setup
            and loaded[1].dtype == bits.dtype
            and loaded[1].equal(bits)
        ):
            self._loaded = loaded = None  # frees its memory first
            try:
                loaded = setup, bits, _load(weights, setup)
            except NotFusableError as refusal:
                loaded = setup, bits, str(refusal)
            self._loaded = loaded
        if isinstance(loaded[2], str):
            raise NotFusableError(loaded[2])
        return loaded[2]

    def _decode(
        self, sample: torch.Tensor, latent_embeds: torch.Tensor | None = None
    ) -> torch.Tensor:
        if latent_embeds is not None or self.patched:
            raise NotFusableError("the decoder has latent_embeds, or a forward of its own")
        circular = circular_axes(self.decoder)
        weights: Weights = dict(self.decoder.named_parameters())
        dtype = _compute_type(sample, weights)
        shapes = tuple((name, weight.shape) for name, weight in weights.items())
        device = kind_of(sample).view(sample)[0].device
        precision = torch._C._get_fp32_precision_getter("cuda", "conv")
        tf32 = device.startswith("cuda") and precision == "tf32"
        setup = _Setup(device, dtype, circular, tf32 and dtype == torch.float32, shapes)
        with self._lock, torch.no_grad():
            image: torch.Tensor = self._model(weights, setup).decode(sample.to(dtype))
        return image

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if not torch.compiler.is_compiling() and not switch.forbidden:
            try:
                image = self._decode(*arguments, **named)
            except (NotFusableError, Error, OSError, torch.OutOfMemoryError) as reason:
                counted["decoder", str(reason).partition("\n")[0]] += 1
            else:
                counted["decoder", ""] += 1
                return image
        if self.patched:
            return self.patched(*arguments, **named)
        return type(self.decoder).forward(self.decoder, *arguments, **named)


def _decoder_of(vae: nn.Module) -> nn.Module:
    if not any(kind.__name__ == "AutoencoderKL" for kind in type(vae).__mro__):
        raise TypeError(f"expected a diffusers AutoencoderKL, got {type(vae).__name__}")
    return vae.get_submodule("decoder")


def accelerate(vae: Model) -> Model:
    """Has a diffusers AutoencoderKL decode through anywave's fused decoder, and returns it.

    Each call first compares the model with what was loaded, and loads it again if it has changed.
    What the fused decoder cannot do runs in PyTorch, and `stats()` says why.
    """
    decoder = _decoder_of(vae)
    current = vars(decoder).get("forward")
    if not isinstance(current, _FusedForward):
        vars(decoder)["forward"] = _FusedForward(decoder, current)
    return vae


def restore(vae: Model) -> Model:
    """Undoes `accelerate`, and frees the fused decoder's memory."""
    attributes = vars(_decoder_of(vae))
    if isinstance(current := attributes.get("forward"), _FusedForward):
        del attributes["forward"]
        if current.patched:
            attributes["forward"] = current.patched
    return vae
