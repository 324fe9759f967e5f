"""The convolution functions against PyTorch in fp64."""

import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from accuracy import EPS, assert_accurate, exact

import anywave

CASES = {
    "1-D": ((2, 6, 19), (8, 6, 5), {"stride": 2, "padding": 3}),
    "2-D": ((2, 16, 9, 11), (24, 16, 3, 3), {"padding": 1}),
    "per axis": ((1, 4, 12, 13), (6, 2, 3, 2), {"stride": (2, 1), "dilation": [1, 3], "groups": 2}),
    "depthwise": ((2, 8, 10, 10), (8, 1, 5, 5), {"padding": (2, 1), "groups": 8}),
    "3-D": ((1, 3, 5, 6, 7), (4, 3, 2, 3, 3), {"stride": (1, 2, 2), "padding": 1}),
}


def channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1)


def randn(device, *shapes, dtype=torch.float32):
    return [torch.randn(shape, dtype=dtype, device=device) for shape in shapes]


@pytest.mark.parametrize("dtype", EPS, ids=str)
@pytest.mark.parametrize("lay_out", [torch.Tensor.contiguous, channels_last])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_every_pass_matches_autograd(device, case, transposed, lay_out, dtype):
    x_shape, w_shape, options = CASES[case]
    name, channels = "conv", w_shape[0]
    if transposed:
        name, channels = "conv_transpose", x_shape[1]
        x_shape = (x_shape[0], w_shape[0], *x_shape[2:])
        options = {**options, "output_padding": int(options.get("stride") == 2)}
    x, w, bias = randn(device, x_shape, w_shape, channels, dtype=dtype)
    x, w = lay_out(x), lay_out(w)
    leaves = [tensor.requires_grad_() for tensor in exact(x.clone(), w.clone(), bias.clone())]
    expected = getattr(F, f"{name}{x.ndim - 2}d")(*leaves, **options)
    dy = lay_out(torch.randn(expected.shape, dtype=dtype, device=device))

    results = [
        getattr(anywave, name)(x, w, bias, **options),
        anywave.conv_grad_input(dy, w, x.shape, transposed=transposed, **options),
        anywave.conv_grad_weight(dy, x, w.shape, transposed=transposed, **options),
        anywave.conv_grad_bias(dy),
    ]

    references = [expected.detach(), *torch.autograd.grad(expected, leaves, exact(dy))]
    for result, reference in zip(results, references, strict=True):
        assert (result.dtype, result.device) == (dtype, x.device)
        assert_accurate(result, reference)
        assert result.ndim == 1 or lay_out(result).data_ptr() == result.data_ptr()


@pytest.mark.parametrize("mode", ["zeros", "reflect", "replicate", "circular"])
def test_uneven_padding_in_each_mode(device, mode):
    x, w = randn(device, (2, 3, 7, 8), (4, 3, 3, 3))
    padded = F.pad(*exact(x), (3, 1, 0, 2), mode.replace("zeros", "constant"))
    result = anywave.conv(x, w, padding=[(0, 2), (3, 1)], padding_mode=mode)
    assert_accurate(result, F.conv2d(padded, *exact(w)))


def test_a_padding_mode_for_each_axis(device):
    x, w = randn(device, (1, 3, 7, 8), (4, 3, 3, 3))
    padded = F.pad(F.pad(*exact(x), (1, 1, 0, 0), "circular"), (0, 0, 1, 1))
    result = anywave.conv(x, w, padding=1, padding_mode=("zeros", "circular"))
    assert_accurate(result, F.conv2d(padded, *exact(w)))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("padding", ["same", "valid"])
def test_named_padding(padding):
    x, w = randn("cpu", (1, 3, 9, 9), (4, 3, 4, 3))
    options = {"padding": padding, "dilation": (1, 2)}
    assert_accurate(anywave.conv(x, w, **options), F.conv2d(*exact(x, w), **options))


def test_flip(device):
    x, w = torch.tensor([[[1.0, 2, 3, 4]]]).to(device), torch.tensor([[[1.0, 10]]]).to(device)
    assert anywave.conv(x, w).flatten().tolist() == [21, 32, 43]
    assert anywave.conv(x, w, flip=True).flatten().tolist() == [12, 23, 34]


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "silu", "gelu"])
def test_whole_epilogue(device, activation):
    x, w, bias, residual, out = randn(device, (2, 5, 6, 6), (7, 5, 3, 3), 7, *[(2, 7, 4, 4)] * 2)
    before = 0.5 * F.conv2d(*exact(x, w)) + exact(bias)[0].view(-1, 1, 1)
    before += exact(residual)[0] - 2 * exact(out)[0]
    slope = {"negative_slope": 0.2} if activation == "leaky_relu" else {}
    options = {"alpha": 0.5, "beta": -2, "activation": activation, **slope}
    assert anywave.conv(x, w, bias, residual=residual, out=out, **options) is out
    assert_accurate(out, getattr(F, activation)(before, **slope))


def test_gradients_accumulate(device):
    dy, total = randn(device, (2, 4, 5), 4)
    expected = exact(total)[0] + exact(dy)[0].sum((0, 2))
    assert_accurate(anywave.conv_grad_bias(dy, out=total, beta=1), expected)


def test_int8_is_exact(device):
    x, w = (torch.randint(-128, 128, s, dtype=torch.int8) for s in [(2, 9, 6, 6), (5, 9, 3, 3)])
    result = anywave.conv(x.to(device), w.to(device))
    assert result.dtype == torch.int32
    assert torch.equal(result.cpu().double(), F.conv2d(*exact(x, w)))


def test_tf32_only_on_request(gpu):
    x, w = map(channels_last, randn(gpu, (2, 64, 32, 32), (64, 64, 3, 3)))
    expected = F.conv2d(*exact(x, w))
    assert_accurate(anywave.conv(x, w), expected)
    assert_accurate(anywave.conv(x, w, allow_tf32=True), expected, eps=2**-10)


def test_misaligned_strided_views(device):
    x, w, canvas = randn(device, (2, 9, 11, 12), (4, 8, 3, 3), (2, 5, 8, 9), dtype=torch.float16)
    x, out, untouched = x[:, 1:, 1:, ::2], canvas[:, 1:, :, 1::2], canvas[:, 0].clone()
    anywave.conv(x, w, out=out)
    assert_accurate(out, F.conv2d(*exact(x, w)))
    assert torch.equal(canvas[:, 0], untouched)


def test_empty_batch(device):
    x, w = randn(device, (0, 3, 5, 5), (4, 3, 3, 3))
    y = anywave.conv(x, w)
    assert y.shape == (0, 4, 3, 3)
    assert torch.equal(anywave.conv_grad_weight(y, x, w.shape), torch.zeros_like(w))


@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last])
def test_one_input_channel_takes_the_layout_that_pytorch_gives(order):
    x, w = (t.to(memory_format=order) for t in randn("cpu", (2, 1, 6, 6), (4, 1, 3, 3)))
    assert anywave.conv(x, w).stride() == F.conv2d(x, w).stride()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"stride": 0}, anywave.InvalidError, "stride is 0"),
        ({"stride": 2**64 + 1}, anywave.InvalidError, "stride is"),
        ({"stride": 1.5}, TypeError, "stride needs whole numbers"),
        ({"stride": (1, 1, 1)}, ValueError, "each of 2 axes"),
        ({"padding": -1}, ValueError, "padding is -1"),
        ({"padding": [(1, 2, 3), 0]}, ValueError, "pair"),
        ({"padding": "same", "stride": 2}, ValueError, "needs stride 1"),
        ({"padding_mode": "wrap"}, ValueError, "circular"),
        ({"dilation": 4}, anywave.InvalidError, "output size along spatial axis 0"),
        ({"groups": 2}, anywave.InvalidError, "groups is 2"),
        ({"activation": "tanh"}, ValueError, "silu"),
        ({"beta": 1}, ValueError, "needs the `out`"),
        ({"bias": torch.zeros(5)}, ValueError, r"bias has shape \[5\]"),
        ({"bias": torch.zeros(4, dtype=torch.int64)}, anywave.InvalidError, "bias is int64"),
        ({"bias": [0.0] * 4}, TypeError, "got list"),
        ({"out": torch.zeros(1, 4, 5, 5)}, ValueError, r"must be \[1, 4, 3, 3\]"),
        ({"strides": 2}, TypeError, r"conv\(\) got an unexpected keyword argument 'strides'"),
        ({"transposed": True}, TypeError, "unexpected keyword"),
    ],
)
def test_errors_name_their_cause(options, error, words):
    with pytest.raises(error, match=words):
        anywave.conv(torch.zeros(1, 3, 5, 5), torch.zeros(4, 3, 3, 3), **options)


def test_a_result_may_not_overwrite_its_input():
    x, w = randn("cpu", (1, 3, 5, 5), (3, 3, 3, 3))
    with pytest.raises(anywave.InvalidError, match="overlap"):
        anywave.conv(x, w, padding=1, out=x)
