import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest
import torch
from autoencoders import psnr, small_kl
from PIL import Image
from safetensors.torch import load_file, save_file

MARK = {"latent_format_version_0": torch.zeros(0)}


@pytest.fixture
def kl(tmp_path):
    model = small_kl((32, 32))
    save_file(model.state_dict(), tmp_path / "vae")
    return model


@pytest.fixture
def run(build, tmp_path):
    def call(line, status=0):
        command = [build / "anywave", *line.split(), "--weights", "vae", "--device", "cpu"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done

    return call


def levels_off(path, expected):
    picture = torch.tensor(np.asarray(Image.open(path))).permute(2, 0, 1)
    return float((picture - (expected.clamp(-1, 1) + 1) * 127.5).abs().max())


@pytest.mark.parametrize(
    ("name", "contents", "flags"),
    [
        ("z.latent", lambda z: {"latent_tensor": z, **MARK}, ""),
        ("z.latent", lambda z: {"latent_tensor": z, **MARK}, "--scale sdxl"),
        ("z.latent", lambda z: {"latent_tensor": z * 0.18215}, ""),
        ("z.safetensors", lambda z: {"any": (z - 0.1159) * 0.3611}, "--scale flux"),
        ("z.npy", lambda z: ((z[0] + 1) * 2).numpy(), "--scale 2 --shift -1"),
        ("z.npy", lambda z: np.asfortranarray(z.half().numpy()), ""),
        ("z.npy", lambda z: np.asfortranarray(z[0].numpy().astype(">f8")), ""),
    ],
)
def test_each_kind_of_latent(kl, run, tmp_path, name, contents, flags):
    z = torch.randn(1, 4, 3, 5).half().float()
    if name.endswith(".npy"):
        np.save(tmp_path / name, contents(z))
    else:
        save_file(contents(z), tmp_path / name)
    run(f"decode --latent {name} -o out.png {flags}")
    assert levels_off(tmp_path / "out.png", kl.decode(z).sample[0]) < 0.51


def test_batches_both_ways(kl, run, tmp_path):
    pixels = torch.randint(256, (2, 6, 10, 3), dtype=torch.uint8)
    for name, each in zip("ab", pixels, strict=True):
        Image.fromarray(each.numpy()).save(tmp_path / f"{name}.png")
    z = kl.encode(pixels.permute(0, 3, 1, 2) / 127.5 - 1).latent_dist.mean
    run("encode --image a.png b.png -o z.npy --scale sd3")
    assert psnr(np.load(tmp_path / "z.npy"), (z - 0.0609) * 1.5305) >= 80
    run("encode --image a.png b.png -o z.latent")
    assert load_file(tmp_path / "z.latent").keys() == {"latent_tensor", *MARK}
    lines = run("decode --latent z.latent -o out.png --json").stdout.splitlines()
    assert [json.loads(line)["image"] for line in lines] == ["out-0.png", "out-1.png"]
    for i, expected in enumerate(kl.decode(z).sample):
        assert levels_off(tmp_path / f"out-{i}.png", expected) < 0.51


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "I;16"])
def test_each_kind_of_picture(kl, run, tmp_path, mode):
    if mode == "I;16":
        levels = torch.randint(65536, (6, 10)).numpy().astype(np.uint16)
        picture, colours = Image.fromarray(levels), np.stack([levels / 65535] * 3)
    else:
        picture = Image.fromarray(torch.randint(256, (6, 10, 4), dtype=torch.uint8).numpy())
        picture = (picture.convert("RGB") if mode == "P" else picture).convert(mode)
        colours = np.asarray(picture.convert("RGB")).transpose(2, 0, 1) / 255
    picture.save(tmp_path / "a.png")
    run("encode --image a.png -o z.npy")
    expected = kl.encode(torch.tensor(colours)[None].float() * 2 - 1).latent_dist.mean
    assert psnr(np.load(tmp_path / "z.npy"), expected) >= 80


def test_a_memory_limit_and_the_list_of_layers(run, tmp_path):
    kl, z = small_kl(), torch.randn(1, 4, 80, 12)
    save_file(kl.state_dict(), tmp_path / "vae")
    np.save(tmp_path / "z.npy", z.numpy())
    refusal = run("decode --latent z.npy -o out.png --memory-limit 1M", status=1).stderr
    least = int(re.search(r"needs about (\d+) MiB", refusal)[1])
    done = run(f"decode --latent z.npy -o out.png --memory-limit {least}M --layers --json")
    *steps, picture = map(json.loads, done.stdout.splitlines())
    assert picture["device_bytes"] <= least << 20
    assert any(step["solver"] == "copy" for step in steps)
    assert steps[-1]["layer"] == "decoder.conv_out"
    assert levels_off(tmp_path / "out.png", kl.decode(z).sample[0]) < 0.51


@pytest.mark.usefixtures("kl")
def test_a_terminal_shows_progress_within_a_picture(build, tmp_path):
    np.save(tmp_path / "z.npy", np.zeros((1, 4, 2, 2), np.float32))
    screen, terminal = pty.openpty()
    line = "decode --weights vae --latent z.npy -o out.png --device cpu"
    subprocess.run([build / "anywave", *line.split()], cwd=tmp_path, stderr=terminal, check=True)
    assert b"decoding 1 of 1 [" in os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)


def test_overflow_is_told_once(kl, run, tmp_path):
    kl.decoder.conv_in.weight *= 1e6
    save_file(kl.state_dict(), tmp_path / "vae")
    np.save(tmp_path / "z.npy", torch.randn(3, 4, 2, 2).numpy())
    done = run("decode --latent z.npy -o out.png --dtype f16")
    assert done.stderr.count("overflows f16") == 1
    assert done.stdout.count("in bf16") == 3


@pytest.mark.usefixtures("kl")
def test_wrong_input(run, tmp_path):
    def refusal(flags="", status=2):
        return run(f"decode --latent z.npy -o out.png {flags}", status).stderr

    path = tmp_path / "z.npy"
    assert "cannot open z.npy" in refusal()
    for array, words in [
        (np.zeros((1, 4, 1, 2, 2), np.float32), "has rank 5"),
        (np.zeros((1, 16, 2, 2), np.float32), "takes [N, 4, height, width]"),
        (np.zeros((1, 4, 2, 2), np.int32), "descr must be"),
        (np.full((1, 4, 2, 2), np.nan, np.float32), "element 0 is nan"),
    ]:
        np.save(path, array)
        assert words in refusal()
    np.save(path, np.zeros((1, 4, 2, 2), np.float32))
    for flag in (
        "--dtype int8",
        "--scale sd9",
        "--scale 0",
        "--circular z",
        "--memory-limit a",
        "--t 2",
    ):
        assert flag.split()[0] in refusal(flag)
    assert "cannot write" in refusal("-o absent/out.png", status=1)
    path.write_bytes(path.read_bytes()[:-1])
    assert "ends at byte 191" in refusal()
