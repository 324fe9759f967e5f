"""One pass of one layer: its tensors, the call on each side, and the check of our result."""

import math
from typing import Any

import torch
from torch import Tensor

import anywave
from layers import Layer

# Each type's storage, and the eps of anywave's accuracy promise.
TYPES = {
    "fp16": (torch.float16, 2**-10),
    "bf16": (torch.bfloat16, 2**-7),
    "tf32": (torch.float32, 2**-10),
    "fp32": (torch.float32, 2**-15),
    "fp64": (torch.float64, 2**-44),
}
# The tensors that each pass reads, and the one that it writes.
ROLES = {"fwd": ("x", "w", "y"), "dgrad": ("y", "w", "x"), "wgrad": ("y", "x", "w")}


class WrongResultError(Exception):
    pass


def _shapes(layer: Layer) -> dict[str, list[int]]:
    batch, channels, filters, groups = map(layer.number, ("-n", "-c", "-k", "-g"))
    names = ("space", "window", "stride", "padding", "dilation", "output_padding")
    sizes = []
    for size, taps, stride, pad, dilation, extra in zip(*map(layer.axes, names), strict=True):
        reach = (taps - 1) * dilation + 1 - 2 * pad
        grown, shrunk = (size - 1) * stride + reach + extra, (size - reach) // stride + 1
        sizes.append(grown if layer.transposed() else shrunk)
    outer, inner = (channels, filters) if layer.transposed() else (filters, channels)
    return {
        "x": [batch, channels, *layer.axes("space")],
        "w": [outer, inner // groups, *layer.axes("window")],
        "y": [batch, filters, *sizes],
    }


def _rms(tensor: Tensor) -> float:
    wide = torch.promote_types(tensor.dtype, torch.float32)
    return float(torch.linalg.vector_norm(tensor, dtype=wide)) / math.sqrt(tensor.numel())


class Case:
    def __init__(self, layer: Layer, type_name: str, layout: str, device: str) -> None:
        self.layer, self.type_name = layer, type_name
        *self._reads, self._writes = ROLES[layer.direction]
        last = torch.channels_last if len(layer.axes("space")) == 2 else torch.channels_last_3d
        order = last if layout == "last" else torch.contiguous_format
        self.tensors = {
            name: torch.empty(shape, dtype=TYPES[type_name][0], device=device, memory_format=order)
            for name, shape in _shapes(layer).items()
        }
        self.inputs = [self.tensors[name] for name in self._reads]
        self.output = self.tensors[self._writes]
        self.terms = layer.operations / 2 / self.output.numel()
        for tensor in self.inputs:
            tensor.normal_(std=self.terms**-0.25)  # so that the results are near 1
        # In the order of PyTorch's arguments.
        self._geometry: dict[str, Any] = {
            **{name: layer.axes(name) for name in ("stride", "padding", "dilation")},
            "transposed": layer.transposed(),
            "output_padding": layer.axes("output_padding"),
            "groups": layer.number("-g"),
        }

    def bytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.tensors.values())

    def peer(self, tensors: dict[str, Tensor] | None = None) -> Tensor:
        """PyTorch's call, asked for the one gradient alone."""
        x, w, y = (tensors or self.tensors).values()
        geometry = self._geometry.values()
        if self._writes == "y":
            return torch.convolution(x, w, None, *geometry)
        wanted = [self._writes == "x", self._writes == "w", False]
        gradients: list[Tensor] = torch.ops.aten.convolution_backward.default(
            y, x, w, None, *geometry, wanted
        )
        return gradients[wanted.index(True)]

    def ours(self) -> tuple[Any, list[Any], dict[str, Any]]:
        """Our function, its arguments and its options."""
        options = {**self._geometry, "allow_tf32": self.type_name == "tf32"}
        if self._writes != "y":
            gradient = anywave.conv_grad_input if self._writes == "x" else anywave.conv_grad_weight
            return gradient, [*self.inputs, self.output.shape], options
        if options.pop("transposed"):
            return anywave.conv_transpose, self.inputs, options
        del options["output_padding"]
        return anywave.conv, self.inputs, options

    def _error(self, reference: Tensor) -> float:
        """The output's worst element, as a fraction of the promised bound."""
        eps = TYPES[self.type_name][1]
        scale = max(_rms(reference), math.sqrt(self.terms) * math.prod(map(_rms, self.inputs)))
        wide = reference.to(torch.promote_types(reference.dtype, torch.float32), copy=True)
        difference = (self.output - wide).abs_()
        return float(difference.div_(wide.abs_().add_(4 * scale)).max()) / eps

    def check(self, plan: anywave.Plan, inputs: list[Any], peers: Tensor) -> None:
        """Every element must be near the peer's. Where one is not, fp64 decides who is wrong."""
        plan(*inputs, out=self.output.fill_(math.nan))
        if self._error(peers) <= 1:
            return
        error = self._error(self.peer({name: t.double() for name, t in self.tensors.items()}))
        if not error <= 1:
            raise WrongResultError(f"{plan.solver} is off by {error:.3g} times the bound")
