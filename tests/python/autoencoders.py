"""Small autoencoders of diffusers, with random weights, as oracles."""

import re

import torch
from diffusers import AutoencoderKL, AutoencoderTiny

DECIBELS = {"float32": 80, "float16": 55, "bfloat16": 40}

ORIGINAL_NAMES = {
    r"up_blocks\.(\d)": lambda match: f"up.{2 - int(match[1])}",
    "down_blocks": "down",
    r"mid_block\.resnets\.(\d)": lambda match: f"mid.block_{int(match[1]) + 1}",
    "mid_block.attentions.0": "mid.attn_1",
    "resnets": "block",
    "samplers.0": "sample",
    "conv_shortcut": "nin_shortcut",
    "conv_norm_out": "norm_out",
    "group_norm": "norm",
    "to_out.0": "proj_out",
    "to_": "",
}
OLD_NAMES = {"to_q": "query", "to_k": "key", "to_v": "value", "to_out.0": "proj_attn"}


def small_kl(widths=(32, 64, 96), **config):
    model = AutoencoderKL(
        block_out_channels=widths,
        down_block_types=["DownEncoderBlock2D"] * len(widths),
        up_block_types=["UpDecoderBlock2D"] * len(widths),
        **config,
    ).requires_grad_(False)
    for name, parameter in model.named_parameters():
        if "norm" in name:  # all ones and zeros would hide a mix-up
            parameter.add_(0.2 * torch.randn_like(parameter))
        if "to_q" in name:  # and so would attention that is nearly uniform
            parameter.mul_(4)
    return model


def small_tiny():
    widths = (16,) * 4
    model = AutoencoderTiny(encoder_block_out_channels=widths, decoder_block_out_channels=widths)
    for parameter in model.requires_grad_(False).parameters():
        parameter.mul_(1.6)  # or the input fades away through the layers
    return model


def renamed(tensors, names):
    for pattern, replacement in names.items():
        tensors = {re.sub(pattern, replacement, key): value for key, value in tensors.items()}
    return tensors


def original(tensors):
    tensors = renamed(tensors, ORIGINAL_NAMES)
    return {key: t[..., None, None] if t.dim() == 2 else t for key, t in tensors.items()}


def psnr(result, expected, span=2):
    assert result.shape == expected.shape
    error = torch.as_tensor(result).cpu().double() - expected
    return float(10 * torch.log10(span**2 / error.square().mean()))
