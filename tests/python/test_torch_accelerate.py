"""anywave.torch.accelerate on a small AutoencoderKL with random weights."""

import copy
import pickle

import pytest
import torch
from autoencoders import DECIBELS, psnr, small_kl

import anywave


@pytest.fixture
def vae(device):
    return anywave.torch.accelerate(small_kl((32, 64), layers_per_block=1).eval().to(device))


def decode(vae, z):
    """The image, and the reason why the fused decoder did not make it."""
    anywave.torch.stats(reset=True)
    image = vae.decode(z).sample
    stats = anywave.torch.stats()
    assert stats["handled"] + stats["fell_back"] > 0
    return image, " ".join(stats["reasons"])


def check(vae, dtype="float32"):
    z = torch.randn(2, 4, 6, 5).to(vae.device, vae.dtype)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        image, why = decode(vae, z)
    assert (why, image.dtype, image.device) == ("", getattr(torch, dtype), z.device)
    stock = anywave.torch.restore(copy.deepcopy(vae))
    with torch.autocast(vae.device.type, enabled=False):
        wanted = stock.to("cpu").double().decode(z.cpu().double()).sample
    assert psnr(image, wanted) > DECIBELS[dtype]


def each_conv(vae, **settings):
    for layer in vae.decoder.modules():
        if isinstance(layer, torch.nn.Conv2d):
            vars(layer).update(settings)


CHANGES = {
    "in place": lambda vae: vae.decoder.conv_in.weight.mul_(2),
    "through data": lambda vae: vae.decoder.up_blocks[0].resnets[1].conv2.weight.data.neg_(),
    "one element": lambda vae: vae.decoder.conv_out.bias.data[1:2].add_(1),
    "replaced": lambda vae: setattr(
        vae.decoder.conv_out, "bias", torch.nn.Parameter(vae.decoder.conv_out.bias + 1, False)
    ),
    "loaded": lambda vae: vae.load_state_dict(small_kl((32, 64), layers_per_block=1).state_dict()),
    "circular": lambda vae: each_conv(vae, padding_mode="circular"),
    "channels last": lambda vae: vae.to(memory_format=torch.channels_last),
}


def test_changes_are_noticed(vae):
    check(vae)
    for change in CHANGES.values():
        change(vae)
        check(vae)


def test_an_unchanged_model_is_loaded_once(vae):
    check(vae)
    loaded = vae.decoder.forward._loaded
    check(anywave.torch.accelerate(vae))
    assert vae.decoder.forward._loaded is loaded


def test_types_and_autocast(vae):
    with torch.autocast(vae.device.type, torch.bfloat16):
        check(vae, "bfloat16")
    check(vae.half(), "float16")


def test_tiles_slices_and_copies(vae):
    vae.enable_slicing()
    vae.enable_tiling()
    vae.tile_latent_min_size, vae.tile_sample_min_size = 4, 8
    check(vae)
    check(pickle.loads(pickle.dumps(vae)))


UNFUSABLE = {
    "a gradient is wanted": lambda vae: vae.requires_grad_(),
    "has a hook": lambda vae: vae.decoder.mid_block.register_forward_hook(lambda *io: -io[2]),
    "holds a torch.nn.modules.activation.ReLU": lambda vae: setattr(
        vae.decoder, "conv_act", torch.nn.ReLU()
    ),
    "GroupNorm has settings": lambda vae: setattr(vae.decoder.conv_norm_out, "num_groups", 4),
    "its padding is": lambda vae: each_conv(vae, padding_mode="reflect"),
    "dtype is float64": lambda vae: vae.double(),
}


@pytest.mark.parametrize("reason", UNFUSABLE)
def test_what_cannot_be_fused_runs_in_pytorch(vae, reason):
    UNFUSABLE[reason](vae)
    z = torch.randn(1, 4, 4, 4).to(vae.device, vae.dtype)
    image, why = decode(vae, z)
    assert reason in why
    assert torch.equal(image, anywave.torch.restore(vae).decode(z).sample)


def test_the_setting_and_the_compiler_get_the_plain_decoder(vae):
    z = torch.randn(1, 4, 4, 4, device=vae.device)
    anywave.torch.stats(reset=True)
    compiled = torch.compile(vae.decoder, backend="eager", fullgraph=True)(z)
    anywave.configure(disable=True)
    try:
        assert torch.equal(vae.decoder(z), compiled)
    finally:
        anywave.configure(disable=None)
    assert anywave.torch.stats()["operators"] == {}


def test_errors(vae):
    with pytest.raises(TypeError, match="expected a diffusers AutoencoderKL, got Linear"):
        anywave.torch.accelerate(torch.nn.Linear(1, 1))
    with pytest.raises(RuntimeError, match="to have 4 channels, but got 5"):
        vae.decoder(torch.randn(1, 5, 4, 4, device=vae.device))
