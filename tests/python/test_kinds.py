"""Each kind of tensor is read in place, and gets its own kind back."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from accuracy import assert_accurate, exact

import anywave


class Bare:
    """A tensor of a library that has DLPack and nothing else."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)


class Old(Bare):
    def __dlpack__(self, stream=None):
        return self.tensor.__dlpack__(stream=stream)


class Standard(Bare):
    """A tensor of the array API standard, which is its own namespace here."""

    def __array_namespace__(self):
        return self

    def from_dlpack(self, other):
        return Standard(torch.from_dlpack(other))


@pytest.fixture
def pair():
    return torch.randn(2, 8, 7, 7), torch.randn(16, 8, 3, 3)


def test_numpy_with_negative_and_zero_strides(pair):
    x = np.broadcast_to(pair[0].numpy()[:1, :, ::-1], (3, 8, 7, 7))
    result = anywave.conv(x, pair[1].numpy())
    assert type(result) is np.ndarray
    assert_accurate(torch.tensor(result), F.conv2d(*exact(torch.tensor(x.copy()), pair[1])))


def test_numpy_channels_last(pair):
    pixels = pair[0].permute(0, 2, 3, 1).contiguous().numpy()
    result = anywave.conv(pixels.transpose(0, 3, 1, 2), pair[1].numpy())
    assert result.transpose(0, 2, 3, 1).flags.c_contiguous
    assert_accurate(torch.tensor(result), F.conv2d(*exact(*pair)))


def test_numpy_bfloat16(pair):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    result = anywave.conv(*(tensor.numpy().astype(bfloat16) for tensor in pair))
    assert result.dtype == bfloat16
    expected = F.conv2d(*exact(*(tensor.bfloat16() for tensor in pair)))
    assert_accurate(torch.tensor(result.astype(np.float32)).bfloat16(), expected)


def test_arrays_that_cannot_be_used_in_place(pair):
    x, w = (tensor.numpy() for tensor in pair)
    with pytest.raises(anywave.UnsupportedError, match="byte-swapped"):
        anywave.conv(x.astype(">f4"), w)
    with pytest.raises(anywave.InvalidError, match="multiple of 4"):
        anywave.conv(np.ndarray(x.shape, x.dtype, bytes(x.nbytes + 1), offset=1), w)
    frozen = anywave.conv(x, w)
    frozen.flags.writeable = False
    for out in (frozen, Bare(frozen)):
        with pytest.raises(anywave.InvalidError, match="read-only"):
            anywave.conv(x, w, out=out)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    ("kind", "answer"), [(Bare, anywave.Array), (Old, anywave.Array), (Standard, Standard)]
)
def test_dlpack(device, pair, kind, answer, dtype):
    x, w = (tensor.to(device, dtype, memory_format=torch.channels_last) for tensor in pair)
    result = anywave.conv(kind(x), kind(w))
    assert type(result) is answer
    y = torch.from_dlpack(result)
    del result
    gc.collect()
    assert (y.dtype, y.device) == (dtype, x.device)
    assert y.is_contiguous(memory_format=torch.channels_last)
    assert_accurate(y, F.conv2d(*exact(x, w)))


def test_dlpack_lets_go_of_inputs_and_results(pair):
    x = pair[0].numpy().copy()
    result = anywave.conv(Bare(x), pair[1])
    adopted, given, made = np.from_dlpack(result), weakref.ref(x), weakref.ref(result)
    del x, result
    assert given() is None
    assert made() is not None
    del adopted
    assert made() is None


@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_other_libraries(gpu, pair, name, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    library = pytest.importorskip(name)
    x, w = (library.asarray(tensor.numpy()) for tensor in pair)
    result = anywave.conv(x, w)
    assert type(result) is type(x)
    assert_accurate(torch.from_dlpack(result), F.conv2d(*exact(*pair)))


def test_numpy_users_do_not_import_pytorch(build):
    program = "import sys, anywave, numpy; x = numpy.ones((1, 1, 4)); "
    program += "print(anywave.conv(x, x), 'torch' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=build.parent / "python")
    assert output.split() == [b"[[[4.]]]", b"False"]


def test_parameters_are_taken_and_overwriting_is_noticed(pair):
    x, w = pair[0], torch.nn.Parameter(pair[1])
    out = anywave.conv(x, w)
    assert not out.requires_grad
    loss = (out * w[0, 0, 0, 0]).sum()
    anywave.conv(x, w, out=out)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()
    with torch.inference_mode():
        assert torch.equal(anywave.conv(x, w, out=torch.empty_like(out)), out)


def test_devices_and_libraries_must_agree(gpu, pair):
    with pytest.raises(anywave.InvalidError, match="one device"):
        anywave.conv(pair[0].to(gpu), pair[1])
    with pytest.raises(anywave.InvalidError, match="another library"):
        anywave.conv(pair[0].to(gpu), Bare(pair[1].to(gpu)))


def test_work_follows_the_current_stream(gpu, pair):
    x, w = (tensor.to(gpu) for tensor in pair)
    expected, late = anywave.conv(x, w), torch.zeros_like(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        result = anywave.conv(late.copy_(x), w)
    torch.cuda.synchronize()
    assert torch.equal(result, expected)


def test_cuda_graphs_capture_a_call(gpu, pair):
    x, w = (tensor.to(gpu) for tensor in pair)
    expected, graph = anywave.conv(x, w), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = anywave.conv(x, w)
    x *= 2
    graph.replay()
    assert torch.equal(result, 2 * expected)


@pytest.mark.parametrize(("name", "dlpack_device"), [("cuda:0", (2, 0)), ("hip:1", (10, 1))])
def test_dlpack_on_simulated_gpus(build, name, dlpack_device):
    if not (build / "libstandin.so").exists():
        pytest.skip("the simulator is not built")
    root = build.parent
    command = [root / "tests/sim/run", "--defer", "sm_80,gfx90a,gfx1100", sys.executable]
    command += [root / "tests/python/on_simulated_gpu.py", name]
    output = subprocess.check_output(command, text=True)
    assert output == f"{dlpack_device} [[[21.0, 32.0, 43.0]]]\n"
