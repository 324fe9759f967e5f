"""Whole models under anywave.torch: trained ones, training, and the compilers."""

import copy

import numpy as np
import pytest
import torch
from accuracy import assert_accurate
from PIL import Image
from routing import routed
from small_network import small_network, stripes, train
from torch import nn

from networks import NETWORKS


@pytest.fixture(autouse=True)
def _strict_fp32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def trained(name):
    """The weights of a model of the Hugging Face hub."""
    hub = pytest.importorskip("huggingface_hub")
    try:
        path = hub.hf_hub_download(name, "model.safetensors")
    except Exception as error:  # each of its network layers has errors of its own
        pytest.skip(f"{name} cannot be had: {error}")
    return pytest.importorskip("safetensors.torch").load_file(path)


def photograph(path):
    pixels = np.asarray(Image.open(path).convert("RGB").resize((224, 224))) / np.float32(255)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    return ((torch.from_numpy(pixels) - mean) / deviation).permute(2, 0, 1)


def test_a_trained_resnet50_names_the_photographs(data, device):
    weights = trained("timm/resnet50.a1_in1k")
    model = pytest.importorskip("timm").create_model("resnet50").eval()
    model.load_state_dict(weights)
    names = "chelsea", "coffee", "astronaut", "camera"
    batch = torch.stack([photograph(data / f"photos/{name}.png") for name in names]).to(device)
    with torch.no_grad():
        stock = model.to(device)(batch)
        for form in torch.contiguous_format, torch.channels_last:
            with routed(convolution=53):
                scores = model.to(memory_format=form)(batch)
                best = scores.topk(5).indices
            assert_accurate(scores, stock.cpu().double())
            assert torch.equal(best, stock.topk(5).indices)
    assert 281 <= best[0, 0] <= 285  # ImageNet's domestic cats
    assert best[1, 0] in (967, 968)  # espresso, cup


def test_the_encoder_of_a_trained_whisper(device):
    weights, transformers = trained("openai/whisper-tiny"), pytest.importorskip("transformers")
    config = transformers.WhisperConfig.from_pretrained("openai/whisper-tiny")
    encoder = transformers.models.whisper.modeling_whisper.WhisperEncoder(config).eval()
    prefix = "model.encoder."
    encoder.load_state_dict({k.removeprefix(prefix): v for k, v in weights.items() if prefix in k})
    seconds = np.arange(5 * 16000) / 16000
    chirp = np.sin(2 * np.pi * (200 + 300 * seconds) * seconds)
    extract = transformers.WhisperFeatureExtractor()
    features = extract(chirp, sampling_rate=16000, return_tensors="pt").input_features.to(device)
    with torch.no_grad():
        stock = encoder.to(device)(features).last_hidden_state
        with routed(convolution=2):
            ours = encoder(features).last_hidden_state
    assert (ours - stock).norm() < 1e-4 * stock.norm()


def test_training_reaches_the_same_loss(device):
    model, (images, labels) = small_network().to(device), stripes(32, device)
    stock = train(copy.deepcopy(model), images, labels, 40)
    with routed(convolution=160, convolution_backward=160):
        ours = train(model, images, labels, 40)
    assert ours[-1] < ours[0] / 10
    assert ours == pytest.approx(stock, rel=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_model(device):
    model, (images, _) = (
        nn.Sequential(nn.Conv2d(3, 8, 3), nn.ConvTranspose2d(8, 4, 2, 2)),
        stripes(2, device),
    )

    def passes(run):
        y = run(images)
        return y, *torch.autograd.grad(y, model.parameters(), y.detach())

    # On the CPU, Inductor would spend minutes on trials of the C++ compiler.
    stock, backend = passes(model.to(device)), "aot_eager" if device == "cpu" else "inductor"
    with routed(convolution=2, convolution_backward=2):
        ours = passes(torch.compile(model, fullgraph=True, backend=backend))
    for result, reference in zip(ours, stock, strict=True):
        assert_accurate(result, reference.cpu().double())


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("resnet50", 25_557_032), ("convnext_tiny", 28_589_128), ("mobilenet_v2", 3_504_872)],
)
def test_the_benchmarks_networks_have_their_published_sizes(name, parameters):
    with torch.device("meta"):
        assert sum(tensor.numel() for tensor in NETWORKS[name]().parameters()) == parameters
