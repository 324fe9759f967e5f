"""The C examples, run as a user would."""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

import anywave


@pytest.fixture
def denoise(build, tmp_path):
    def run(*arguments, status=0):
        command = [build / "examples/denoise", *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return run


def halving_network():
    """Predicts that half of the picture is noise."""
    first, last = np.zeros((2, 1, 3, 3), np.float32), np.zeros((1, 2, 3, 3), np.float32)
    first[1, 0, 1, 1], last[0, 1, 1, 1] = 1, 0.5
    return {
        "model.0.weight": first,
        "model.0.bias": np.zeros(2, np.float32),
        "model.2.weight": last,
        "model.2.bias": np.zeros(1, np.float32),
    }


@pytest.fixture
def files(tmp_path):
    save_file(halving_network(), tmp_path / "net")
    Image.new("L", (9, 7)).save(tmp_path / "in.png")
    return tmp_path / "net", tmp_path / "in.png"


def test_conv(build):
    output = subprocess.check_output([build / "examples/conv"], text=True)
    assert output.splitlines() == ["1 2 1 0", "2 4 2 0", "1 2 1 0", "0 0 0 0"]


def test_trained_weights_on_a_photograph(denoise, data, device, tmp_path):
    photo = data / "photos/camera.png"
    name = "cpu" if device == "cpu" else anywave.device().id
    output = denoise(data / "dncnn/dncnn_25.safetensors", photo, "--device", name)
    noisy, denoised = map(float, re.findall(r"([\d.]+) dB", output))
    assert noisy == pytest.approx(20.17, abs=0.05)
    assert denoised == pytest.approx(30.32, abs=0.1)
    error = np.asarray(Image.open(tmp_path / "denoised.png"), float) - np.asarray(Image.open(photo))
    assert 10 * np.log10(255**2 / np.mean(error**2)) == pytest.approx(denoised, abs=0.05)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_each_kind_of_png(denoise, files, mode):
    rng = np.random.default_rng(0)
    if mode == "I;16":
        image = Image.fromarray(rng.integers(0, 65536, (7, 9), np.uint16))
    else:
        image = Image.fromarray(rng.integers(0, 256, (7, 9, 4), np.uint8))
        image = (image.convert("RGB") if mode == "P" else image).convert(mode)
    image.save(files[1])
    denoise(*files, "--sigma", "0", "--device", "cpu", "-o", files[1].with_name("out.png"))

    given = np.asarray(image.convert({"1": "L", "P": "RGB"}.get(mode, mode)), float)
    expected = given / 2
    if "A" in mode:
        expected[..., -1] = given[..., -1]
    assert np.abs(np.asarray(Image.open(files[1].with_name("out.png"))) - expected).max() <= 0.5


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("model.0.weight", None, "has no model.0.weight"),
        ("model.2.bias", None, "has no model.2.bias"),
        ("model.0.bias", np.zeros(2, np.int32), "must be F32"),
        ("model.0.bias", np.full(2, np.nan, np.float32), "holds nan"),
        ("model.0.weight", np.zeros((2, 3, 3, 3), np.float32), "a grey DnCNN needs 1"),
    ],
)
def test_wrong_weights(denoise, files, key, value, words):
    tensors = {**halving_network(), key: value}
    save_file({name: tensor for name, tensor in tensors.items() if tensor is not None}, files[0])
    assert words in denoise(*files, status=2)


def test_wrong_files(denoise, files):
    weights, picture = files
    assert "not a safetensors file" in denoise(picture, picture, status=2)
    assert "not a whole PNG" in denoise(weights, weights, status=2)
    assert "cannot open" in denoise(weights, "absent.png", status=2)
    assert "--sigma" in denoise(*files, "--sigma", "loud", status=2)
    assert "cannot write" in denoise(*files, "-o", "absent/out.png", status=1)
    picture.write_bytes(picture.read_bytes()[:45])
    assert "not a whole PNG" in denoise(*files, status=2)
    weights.write_bytes(weights.read_bytes()[:-4])
    assert "ends at byte" in denoise(*files, status=2)
