"""Convolution and its gradients. Shapes are PyTorch's; layouts are expressed by strides."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._arguments import whole
from ._capi import AW_CONV_OPERANDS, aw_conv_desc, aw_conv_operand, aw_conv_pass, aw_tensor_desc
from ._conv_options import Options, PerAxis, SumOptions, descriptor
from ._errors import InvalidError
from ._kinds import Tensor
from ._library import Handle, lib, sized
from ._operator import operator
from ._problem import Call, Operand, Problem
from ._spec import FULL_ALIGNMENT, Spec, is_channels_last

if TYPE_CHECKING:
    from typing_extensions import Unpack

PLACES = {
    "x": aw_conv_operand.AW_CONV_X,
    "w": aw_conv_operand.AW_CONV_W,
    "y": aw_conv_operand.AW_CONV_Y,
    "dy": aw_conv_operand.AW_CONV_Y,
    "bias": aw_conv_operand.AW_CONV_BIAS,
    "residual": aw_conv_operand.AW_CONV_RESIDUAL,
}


def _problem(
    which: aw_conv_pass, desc: aw_conv_desc, operands: dict[str, Operand], writes: str, new: Spec
) -> Problem:
    """`new` is the result's spec, unless the caller gave an `out`."""
    out = operands.pop("out", Operand(new, FULL_ALIGNMENT))
    if out.spec.shape != new.shape:
        raise InvalidError(f"out has shape {list(out.spec.shape)}; it must be {list(new.shape)}")
    tensors = (ctypes.POINTER(aw_tensor_desc) * AW_CONV_OPERANDS)()
    for name, (spec, alignment) in (*operands.items(), (writes, out)):
        tensors[PLACES[name]] = ctypes.pointer(spec.descriptor(alignment))
    arguments = which, desc, tensors, AW_CONV_OPERANDS
    return Problem(
        Handle.create(lib.aw_conv_problem, lib.aw_problem_destroy, *arguments),
        inputs={name: (PLACES[name], operand.spec) for name, operand in operands.items()},
        output=(PLACES[writes], out.spec),
        operand_count=AW_CONV_OPERANDS,
        weights="w" if "w" in operands else None,
        reads_output=desc.beta != 0,
    )


def _spec(operands: dict[str, Operand], name: str) -> Spec:
    if name not in operands:
        raise TypeError(f"{name} is None; it must be a tensor")
    return operands[name].spec


def _window(w_shape: Sequence[int]) -> Sequence[int]:
    if not 3 <= len(w_shape) <= 5:
        raise InvalidError(f"w has shape {list(w_shape)}; its rank must be 3, 4 or 5")
    return w_shape[2:]


def _gradient(options: dict[str, Any], shape_name: str, *models: Spec) -> Spec:
    shape = [whole(shape_name, size, 0) for size in options.pop(shape_name)]
    return Spec.dense(models[0].device, models[0].dtype, shape, is_channels_last(*models))


def _forward(operands: dict[str, Operand], options: dict[str, Any]) -> Problem:
    x, w = _spec(operands, "x"), _spec(operands, "w")
    desc, result = descriptor(_window(w.shape), **options), sized(aw_tensor_desc)
    lib.aw_conv_output(desc, x.descriptor(), w.descriptor(), result)
    _, dtype, shape, _ = Spec.from_descriptor(x.device, result)
    y = Spec.dense(x.device, dtype, shape, is_channels_last(x, w))
    return _problem(aw_conv_pass.AW_CONV_FORWARD, desc, operands, "y", y)


def _grad_input(operands: dict[str, Operand], options: dict[str, Any]) -> Problem:
    dy, w = _spec(operands, "dy"), _spec(operands, "w")
    dx = _gradient(options, "x_shape", dy, w)
    desc = descriptor(_window(w.shape), **options)
    return _problem(aw_conv_pass.AW_CONV_GRAD_INPUT, desc, operands, "x", dx)


def _grad_weight(operands: dict[str, Operand], options: dict[str, Any]) -> Problem:
    dw = _gradient(options, "w_shape", _spec(operands, "x"), _spec(operands, "dy"))
    desc = descriptor(_window(dw.shape), **options)
    return _problem(aw_conv_pass.AW_CONV_GRAD_WEIGHT, desc, operands, "w", dw)


def _grad_bias(operands: dict[str, Operand], options: dict[str, Any]) -> Problem:
    dy = _spec(operands, "dy")
    db = Spec.dense(dy.device, dy.dtype, dy.shape[1:2], channels_last=False)
    return _problem(
        aw_conv_pass.AW_CONV_GRAD_BIAS, descriptor([1], **options), operands, "bias", db
    )


@operator(Options)
def conv(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    residual: Tensor | None = None,
    out: Tensor | None = None,
    **options: Unpack[Options],
) -> Call:
    """Returns activation(alpha * (x ⋆ w) + bias + residual + beta * out), of x's kind and layout.

    x is [N, C, *space] with one to three spatial axes, and w is [K, C / groups, *filter].

    Options, with their defaults: stride=1, padding=0, dilation=1, groups=1, padding_mode="zeros",
    flip=False, allow_tf32=False, activation=None, negative_slope=0.01, alpha=1, beta=0,
    solver=None, config=None, workspace_limit=None, find_mode=None. `padding` is a number, one
    number an axis, one (low, high) pair an axis, "same" or "valid".
    """
    tensors = {"x": x, "w": w, "bias": bias, "residual": residual, "out": out}
    return Call(_forward, tensors, {**options})


@operator(Options)
def conv_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    output_padding: PerAxis = 0,
    residual: Tensor | None = None,
    out: Tensor | None = None,
    **options: Unpack[Options],
) -> Call:
    """The adjoint of `conv`, with its options. w is [C, K / groups, *filter]."""
    tensors = {"x": x, "w": w, "bias": bias, "residual": residual, "out": out}
    return Call(_forward, tensors, dict(options, transposed=True, output_padding=output_padding))


@operator(Options)
def conv_grad_input(
    dy: Tensor,
    w: Tensor,
    x_shape: Sequence[int],
    *,
    transposed: bool = False,
    output_padding: PerAxis = 0,
    residual: Tensor | None = None,
    out: Tensor | None = None,
    **options: Unpack[Options],
) -> Call:
    """The gradient in x of `conv`, or with `transposed` of `conv_transpose`, with their options."""
    every = dict(options, x_shape=x_shape, transposed=transposed, output_padding=output_padding)
    return Call(_grad_input, {"dy": dy, "w": w, "residual": residual, "out": out}, every)


@operator(Options)
def conv_grad_weight(
    dy: Tensor,
    x: Tensor,
    w_shape: Sequence[int],
    *,
    transposed: bool = False,
    output_padding: PerAxis = 0,
    out: Tensor | None = None,
    **options: Unpack[Options],
) -> Call:
    """The gradient in w of `conv`, or with `transposed` of `conv_transpose`, with their options."""
    every = dict(options, w_shape=w_shape, transposed=transposed, output_padding=output_padding)
    return Call(_grad_weight, {"dy": dy, "x": x, "out": out}, every)


@operator(SumOptions)
def conv_grad_bias(dy: Tensor, *, out: Tensor | None = None, **options: Unpack[SumOptions]) -> Call:
    """The gradient in the bias: dy summed over every axis but its channels."""
    return Call(_grad_bias, {"dy": dy, "out": out}, {**options})
