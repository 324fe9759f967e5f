"""The keyword arguments of the convolution functions, and their aw_conv_desc."""

from collections.abc import Sequence
from typing import Any, Literal

from ._arguments import choose, whole
from ._capi import aw_activation, aw_conv_desc, aw_pad_mode
from ._errors import InvalidError
from ._library import sized
from ._plan import PlanOptions

PerAxis = int | Sequence[int]
Padding = int | Sequence[int | Sequence[int]] | Literal["same", "valid"]
PadMode = Literal["zeros", "reflect", "replicate", "circular"]

PAD_MODES = {
    "zeros": aw_pad_mode.AW_PAD_ZERO,
    "reflect": aw_pad_mode.AW_PAD_REFLECT,
    "replicate": aw_pad_mode.AW_PAD_REPLICATE,
    "circular": aw_pad_mode.AW_PAD_CIRCULAR,
}
ACTIVATIONS = {
    None: aw_activation.AW_IDENTITY,
    "relu": aw_activation.AW_RELU,
    "leaky_relu": aw_activation.AW_LEAKY_RELU,
    "silu": aw_activation.AW_SILU,
    "gelu": aw_activation.AW_GELU,
}


class SumOptions(PlanOptions, total=False):
    """What every pass takes."""

    alpha: float
    beta: float


class Options(SumOptions, total=False):
    stride: PerAxis
    padding: Padding
    dilation: PerAxis
    groups: int
    padding_mode: PadMode | Sequence[PadMode]
    flip: bool
    allow_tf32: bool
    activation: Literal["relu", "leaky_relu", "silu", "gelu"] | None
    negative_slope: float


def _per_axis(name: str, value: Any, axes: int) -> tuple[Any, ...]:
    values = value if isinstance(value, tuple) else (value,)
    if len(values) not in (1, axes):
        raise InvalidError(f"{name} is {value}; it needs one entry, or one for each of {axes} axes")
    return values * (axes // len(values))


def _numbers(name: str, value: Any, axes: int, least: int) -> tuple[int, ...]:
    return tuple(whole(name, entry, least) for entry in _per_axis(name, value, axes))


def _padding(value: Any, desc: aw_conv_desc, window: Sequence[int]) -> list[tuple[int, ...]]:
    """A (low, high) pair for each axis."""
    axes = len(window)
    if value == "same":
        if desc.transposed or desc.stride[:axes] != [1] * axes:
            raise InvalidError('padding="same" needs stride 1 and no transposition; give numbers')
        totals = [(size - 1) * desc.dilation[i] for i, size in enumerate(window)]
        return [(total // 2, total - total // 2) for total in totals]
    entries = _per_axis("padding", 0 if value == "valid" else value, axes)
    if any(isinstance(entry, tuple) and len(entry) != 2 for entry in entries):
        raise InvalidError(f"padding is {value}; each axis takes a number or a (low, high) pair")
    return [_numbers("padding", entry, 2, 0) for entry in entries]


def descriptor(
    window: Sequence[int],
    /,
    *,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    padding_mode: Any = "zeros",
    transposed: bool = False,
    flip: bool = False,
    allow_tf32: bool = False,
    activation: str | None = None,
    negative_slope: float = 0.01,
    alpha: float = 1,
    beta: float = 0,
) -> aw_conv_desc:
    """Describes a convolution whose filter has the spatial sizes `window`."""
    axes = len(window)
    modes = _per_axis("padding_mode", padding_mode, axes)
    desc = sized(
        aw_conv_desc,
        stride=_numbers("stride", stride, axes, 1),
        dilation=_numbers("dilation", dilation, axes, 1),
        output_padding=_numbers("output_padding", output_padding, axes, 0),
        groups=whole("groups", groups, 1),
        pad_mode=tuple(choose("padding_mode", mode, PAD_MODES) for mode in modes),
        activation=choose("activation", activation, ACTIVATIONS),
        leaky_slope=negative_slope,
        transposed=transposed,
        flip_filter=flip,
        allow_tf32=allow_tf32,
        scaled=True,
        alpha=alpha,
        beta=beta,
    )
    for axis, (low, high) in enumerate(_padding(padding, desc, window)):
        desc.pad_low[axis], desc.pad_high[axis] = low, high
    return desc
