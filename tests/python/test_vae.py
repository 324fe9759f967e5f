import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from autoencoders import DECIBELS, OLD_NAMES, original, psnr, renamed, small_kl, small_tiny
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn import functional

import anywave


@pytest.fixture
def path(tmp_path):
    return tmp_path / "vae.safetensors"


@pytest.fixture
def kl(path):
    model = small_kl()
    save_file(model.state_dict(), path)
    return model


def assert_decodes(vae, model, z):
    assert psnr(vae.decode(z), model.decode(z.cpu()).sample) >= DECIBELS[vae.dtype]


def assert_encodes(vae, model, image):
    expected = model.encode(image.cpu()).latent_dist.mean
    assert psnr(vae.encode(image), expected) >= DECIBELS[vae.dtype]


@pytest.mark.parametrize("dtype", DECIBELS)
def test_autoencoder_kl(kl, path, device, dtype):
    vae = anywave.Vae(path, device=device, dtype=dtype)
    for shape in (2, 4, 5, 7), (1, 4, 8, 4), (1, 4, 5, 7):
        assert_decodes(vae, kl, torch.randn(shape).to(device))
    assert_encodes(vae, kl, torch.rand(2, 3, 23, 18).to(device) * 2 - 1)
    assert (vae.dtype, vae.latent_channels, vae.image_range) == (dtype, 4, (-1, 1))


def test_one_pixel_and_no_samples(kl, path):
    vae = anywave.Vae(path, device="cpu")
    assert_decodes(vae, kl, torch.randn(1, 4, 1, 1))
    assert vae.decode(torch.zeros(0, 4, 2, 3)).shape == (0, 3, 8, 12)


def test_flux_has_16_channels_and_no_quant_conv(path):
    model = small_kl(
        (32, 32),
        latent_channels=16,
        layers_per_block=2,
        use_quant_conv=False,
        use_post_quant_conv=False,
    )
    save_file(model.state_dict(), path)
    vae = anywave.Vae(path, device="cpu")
    assert_decodes(vae, model, torch.randn(1, 16, 4, 3))
    assert_encodes(vae, model, torch.rand(1, 3, 8, 6))


@pytest.mark.parametrize(
    ("rename", "prefix", "stored"),
    [
        (original, "", torch.float32),
        (original, "first_stage_model.", torch.float16),
        (lambda tensors: renamed(tensors, OLD_NAMES), "vae.", torch.bfloat16),
    ],
)
def test_names_and_stored_types(kl, path, rename, prefix, stored):
    tensors = {prefix + key: t for key, t in rename(kl.to(stored).state_dict()).items()}
    save_file({**tensors, "text.position_ids": torch.arange(7)}, path, metadata={"a": '"b"'})
    vae = anywave.Vae(path, device="cpu")
    assert_decodes(vae, kl.float(), torch.randn(1, 4, 3, 4))
    assert_encodes(vae, kl, torch.rand(1, 3, 12, 16))


def test_results_have_the_kind_and_type_given(kl, path):
    z = torch.randn(2, 4, 6, 4).half()
    result = anywave.Vae(path, device="cpu").decode(z.numpy()[::-1, :, ::2])
    assert result.dtype == np.float16
    assert psnr(result, kl.decode(z.float().flip(0)[:, :, ::2]).sample) >= DECIBELS["float16"]


@pytest.mark.parametrize("axes", ["x", "y", "xy"])
def test_circular_padding(kl, path, axes):
    def pad(_, arguments):
        x = functional.pad(arguments[0], (1, 1, 0, 0), "circular" if "x" in axes else "constant")
        return functional.pad(x, (0, 0, 1, 1), "circular" if "y" in axes else "constant")

    for layer in kl.decoder.modules():
        if isinstance(layer, torch.nn.Conv2d) and layer.padding == (1, 1):
            layer.padding = (0, 0)
            layer.register_forward_pre_hook(pad)
    vae = anywave.Vae(path, device="cpu", circular=axes)
    assert_decodes(vae, kl, torch.randn(1, 4, 3, 5))
    image, dim = torch.rand(1, 3, 12, 16), 3 if "x" in axes else 2
    assert psnr(vae.encode(image.roll(4, dim)), vae.encode(image).roll(1, dim)) >= 80


def test_overflow_of_f16_moves_to_bf16(kl, path, device):
    kl.decoder.up_blocks[0].upsamplers[0].conv.weight *= 1e5
    save_file(kl.state_dict(), path)
    vae = anywave.Vae(path, device=device, dtype="float16")
    assert vae.decode(torch.full((1, 4, 4, 4), torch.nan)).isnan().all()
    assert vae.dtype == "float16"  # that was not the model's fault
    with pytest.warns(RuntimeWarning, match="overflows float16") as told:
        assert_decodes(vae, kl, torch.randn(2, 4, 4, 4))
    assert len(told) == 1
    assert vae.dtype == "bfloat16"


def least_limit(call):
    """The MiB that the refusal of a tiny limit asks for."""
    with pytest.raises(anywave.OutOfMemoryError, match="needs about") as error:
        call(1)
    return int(re.search(r"needs about (\d+) MiB", str(error.value))[1])


def assert_bands_change_nothing(path, x, method, **options):
    whole = anywave.Vae(path, **options)
    expected = getattr(whole, method)(x)
    least = least_limit(lambda n: getattr(anywave.Vae(path, memory_limit=n, **options), method)(x))
    for limit in least, least + 2:
        vae, steps = anywave.Vae(path, memory_limit=f"{limit}M", **options), []
        assert psnr(getattr(vae, method)(x, observer=steps.append), expected.cpu()) >= 100
        assert any(step.solver == "copy" for step in steps)
        assert vae.device_bytes <= limit << 20
        assert vae.device_bytes < whole.device_bytes


@pytest.mark.usefixtures("kl")
@pytest.mark.parametrize("circular", ["", "xy"])
def test_a_memory_limit_gives_the_same_result(path, device, circular):
    options = {"device": device, "dtype": "float32", "circular": circular}
    assert_bands_change_nothing(path, torch.randn(1, 4, 101, 13), "decode", **options)
    image = torch.rand(1, 3, 500 if circular else 503, 54)
    assert_bands_change_nothing(path, image, "encode", **options)


def test_a_memory_limit_on_a_tiny_model(path):
    save_file(small_tiny().state_dict(), path)
    assert_bands_change_nothing(path, torch.randn(2, 4, 75, 11), "decode", device="cpu")
    assert_bands_change_nothing(path, torch.rand(1, 3, 605, 90), "encode", device="cpu")


@pytest.mark.usefixtures("kl")
def test_an_observer_sees_each_step(path, device):
    vae, z, steps = anywave.Vae(path, device=device), torch.randn(1, 4, 3, 4), []
    assert torch.equal(vae.decode(z, observer=steps.append), vae.decode(z))
    assert (steps[0].layer, steps[-1].layer) == ("post_quant_conv", "decoder.conv_out")
    done = [step.done for step in steps]
    assert done == sorted(done)
    assert done[-1] == 1
    assert sum("--upsample 1" in step.line for step in steps) == 2
    with pytest.raises(ZeroDivisionError):
        vae.decode(z, observer=lambda _: 1 / 0)


def test_autoencoder_tiny(path):
    model = small_tiny()
    save_file(model.state_dict(), path)
    vae = anywave.Vae(path, device="cpu")
    z, image = 3 * torch.randn(1, 4, 3, 5), torch.rand(1, 3, 21, 30) * 2 - 1
    assert_decodes(vae, model, z)
    assert psnr(vae.encode(image), model.encode(image).latents) >= 80


@pytest.mark.parametrize("dtype", DECIBELS)
def test_trained_taef2(data, device, dtype):
    expected = load_file(data / "taef2/coffee_expected.safetensors")
    vae = anywave.Vae(data / "taef2/taef2_decoder.safetensors", device=device, dtype=dtype)
    assert psnr(vae.decode(expected["latent"]), expected["decoded"], 1) >= DECIBELS[dtype]
    assert (vae.dtype, vae.image_range) == (dtype, (0, 1))


def test_trained_taef2_encoder(data, device):
    latent = load_file(data / "taef2/coffee_expected.safetensors")["latent"]
    photo = np.asarray(Image.open(data / "photos/coffee.png"), np.float32) / 255
    vae = anywave.Vae(data / "taef2/taef2_encoder.safetensors", device=device, dtype="float32")
    assert psnr(vae.encode(photo.transpose(2, 0, 1)[None]), latent, 1) >= 80
    with pytest.raises(anywave.InvalidError, match="has no decoder"):
        vae.decode(latent)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("decoder.conv_in.weight", None, "has no"),
        ("decoder.up_blocks.1.resnets.1.conv2.bias", None, "has no"),
        ("decoder.up_blocks.1.resnets.0.conv_shortcut.weight", None, "has no"),
        ("decoder.conv_out.weight", torch.zeros(3, 31, 3, 3), r"must be \[3, 32, 3, 3\]"),
        ("encoder.conv_norm_out.bias", torch.zeros(96, dtype=torch.int64), "is I64"),
        ("decoder.conv_out.bias", torch.full((3,), torch.inf), "holds inf"),
    ],
)
def test_a_wrong_tensor_is_named(kl, path, key, value, words):
    tensors = {**kl.state_dict(), key: value}
    save_file({name: tensor for name, tensor in tensors.items() if tensor is not None}, path)
    with pytest.raises(anywave.InvalidError, match=words) as error:
        anywave.Vae(path, device="cpu").decode(torch.zeros(1, 4, 1, 1))
    assert key in str(error.value)


@pytest.mark.usefixtures("kl")
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda whole: whole[:-1], r"ends at byte \d+, but quant_conv.weight runs to byte"),
        (lambda whole: whole[:100], "ends at byte 100, inside its header"),
        (lambda whole: whole[:3], "not a safetensors file"),
        (lambda whole: whole.replace(b":", b";", 1), "header, from byte 8"),
        (lambda whole: whole.replace(b"[3,32,", b"[4,32,", 1), "does not fit its data_offsets"),
        (lambda whole: whole.replace(b"coder.", b"tails."), "holds no AutoencoderKL"),
    ],
)
def test_a_damaged_file(path, damage, words):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(anywave.InvalidError, match=words):
        anywave.Vae(path, device="cpu")


@pytest.mark.usefixtures("kl")
def test_wrong_arguments(path):
    vae = anywave.Vae(path, device="cpu")
    with pytest.raises(anywave.InvalidError, match=r"takes \[N, 4, height, width\]"):
        vae.decode(torch.zeros(1, 16, 2, 2))
    with pytest.raises(anywave.InvalidError, match="too small"):
        vae.encode(torch.zeros(1, 3, 3, 8))
    with pytest.raises(anywave.InvalidError, match="dtype is int8"):
        anywave.Vae(path, dtype=np.int8)
    with pytest.raises(anywave.FileError, match="cannot open"):
        anywave.Vae(path.with_name("absent"), device="cpu")


def test_host_arrays_on_a_simulated_gpu(build, path):
    if not (build / "libstandin.so").exists():
        pytest.skip("the simulator is not built")
    model, z = small_kl((32, 32)), torch.randn(2, 4, 3, 2)
    save_file(model.state_dict(), path)
    np.save(path.with_name("z.npy"), z.numpy())
    program = (
        "import anywave, numpy; vae = anywave.Vae('vae.safetensors', device='cuda');"
        "numpy.save('y.npy', vae.decode(numpy.load('z.npy')[::-1]))"
    )
    command = [build.parent / "tests/sim/run", "--defer", "sm_90", sys.executable, "-c", program]
    subprocess.run(command, cwd=path.parent, check=True)
    result = np.load(path.with_name("y.npy"))
    assert psnr(result, model.decode(z.flip(0)).sample) >= DECIBELS["float16"]
