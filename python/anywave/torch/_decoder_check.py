"""Whether a diffusers decoder, as it stands now, computes what our fused one does."""

from collections.abc import Callable
from typing import Any

from torch import nn

PLAIN_PROCESSORS = {
    "AttnProcessor",
    "AttnProcessor2_0",
    "SlicedAttnProcessor",
    "XFormersAttnProcessor",
}

# The classes that may occur, by name, each with the settings that the fused decoder has.
STANDARD: dict[str, Callable[[Any], bool]] = {
    "Conv2d": lambda conv: (
        conv.stride == conv.dilation == (1, 1)
        and conv.padding == tuple(size // 2 for size in conv.kernel_size)
    ),
    "GroupNorm": lambda norm: (norm.num_groups, norm.eps) == (32, 1e-6),
    "Dropout": lambda dropout: dropout.p == 0 or not dropout.training,
    "ResnetBlock2D": lambda block: block.output_scale_factor == 1,
    "Upsample2D": lambda up: up.interpolate and up.use_conv,
    "Attention": lambda attention: (
        (attention.heads, attention.rescale_output_factor) == (1, 1)
        and attention.residual_connection
        and type(attention.processor).__name__ in PLAIN_PROCESSORS
    ),
    **dict.fromkeys(
        ("Decoder", "UNetMidBlock2D", "UpDecoderBlock2D", "ModuleList", "Linear", "SiLU"),
        lambda _: True,
    ),
}


class NotFusableError(Exception):
    """The message is the reason that `stats` gives."""


def circular_axes(decoder: nn.Module) -> str:
    """Checks every layer, and gives the axes on which all of them wrap around."""
    modes = set()
    for layer in decoder.modules():
        kind = type(layer)
        is_standard = STANDARD.get(kind.__name__)
        if not is_standard or not kind.__module__.startswith(("torch.nn.modules.", "diffusers.")):
            raise NotFusableError(f"it holds a {kind.__module__}.{kind.__name__}")
        if not is_standard(layer):
            raise NotFusableError(f"a {kind.__name__} has settings other than Stable Diffusion's")
        patched = "forward" in vars(layer) or "_conv_forward" in vars(layer)
        if layer is not decoder and (patched or layer._forward_hooks or layer._forward_pre_hooks):
            raise NotFusableError(f"a {kind.__name__} has a hook, or a forward of its own")
        if isinstance(layer, nn.Conv2d) and layer.padding != (0, 0):
            modes.add(layer.padding_mode)
    if modes not in ({"zeros"}, {"circular"}):
        raise NotFusableError("its padding is neither all zeros nor all circular")
    return "xy" if "circular" in modes else ""
