"""PyTorch's convolutions under anywave.torch: values, layouts, derivatives and errors."""

import random

import pytest
import torch
from accuracy import assert_accurate, exact
from routing import layout, reasons, routed
from torch.nn import functional

import anywave.torch

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]


@pytest.fixture(autouse=True)
def _strict_fp32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def arranged(draw, tensor):
    """The same values as a model might hold them."""
    form = draw.choice(["first", "first", "last", "last", "sliced", "shifted"])
    if form == "last":
        return tensor.movedim(1, -1).contiguous().movedim(-1, 1)
    if form == "sliced":
        return torch.cat([tensor, tensor], -1)[..., : tensor.shape[-1]]
    if form == "shifted":
        return torch.cat([tensor.new_zeros(1), tensor.flatten()])[1:].view(tensor.shape)
    return tensor


def random_layer(draw, dtype, device):
    axes, transposed = draw.randint(1, 3), draw.random() < 0.3
    groups, inputs, outputs = draw.choice([(1, 8, 16), (1, 1, 5), (1, 3, 8), (2, 4, 3), (8, 1, 1)])
    stride, dilation, size = (draw.choices(c, k=axes) for c in ([1, 1, 2], [1, 1, 2], [1, 2, 3]))
    if (axes, groups) == (3, 8):
        dilation = [1] * 3  # oneDNN 3.14 corrupts its heap on such a depthwise layer in bf16
    padding = [draw.randrange(n) for n in size]
    extra = [draw.randrange(s) if transposed else 0 for s in stride]
    pair = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    shapes = (draw.choice([1, 3]), groups * inputs, *draw.choices([5, 8], k=axes)), (*pair, *size)
    x, w = (arranged(draw, torch.randn(shape).to(device, dtype)) for shape in shapes)
    bias = [torch.randn(groups * outputs).to(device, dtype)] * draw.randint(0, 1)
    return [x, w, *bias], (stride, padding, dilation, transposed, extra, groups)


def passes(tensors, window, dy=None):
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    y = torch.convolution(*[*leaves, None][:3], *window)
    return [y] if dy is None else [y, *torch.autograd.grad(y, leaves, dy)]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_random_layers_have_exact_values_in_pytorchs_layouts(device, dtype):
    for seed in range(60 if device == "cpu" else 6):
        draw = random.Random(f"{dtype} {seed}")
        tensors, window = random_layer(draw, dtype, device)
        shape = passes(exact(*tensors), window)[0].shape
        dy = arranged(draw, torch.randn(shape).to(device, dtype))
        with routed(convolution=1, convolution_backward=1):
            ours = passes(tensors, window, dy)
        stock, wanted = passes(tensors, window, dy), passes(exact(*tensors), window, *exact(dy))
        for result, theirs, reference in zip(ours, stock, wanted, strict=True):
            assert (result.dtype, layout(result)) == (theirs.dtype, layout(theirs)), seed
            assert_accurate(result.detach(), reference.detach())


@pytest.mark.parametrize("wanted", range(1, 8))
def test_only_the_wanted_gradients_are_computed(device, wanted):
    x, w, dy = (torch.randn(s, device=device) for s in [(2, 4, 9), (6, 4, 3), (2, 6, 7)])
    mask = [bool(wanted >> bit & 1) for bit in range(3)]
    window = [6], [1], [0], [1], False, [0], 1
    references = torch.ops.aten.convolution_backward(*exact(dy, x, w), *window, [True] * 3)
    with routed(convolution_backward=1):
        ours = torch.ops.aten.convolution_backward(dy, x, w, *window, mask)
    assert [gradient is not None for gradient in ours] == mask
    for gradient, reference in zip(ours, references, strict=True):
        if gradient is not None:
            assert_accurate(gradient, reference)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    "options",
    [{"padding": "same"}, {"padding": 1, "padding_mode": "reflect"}, {"stride": (2, 1)}],
    ids=str,
)
def test_modules_with_no_batch_axis_and_a_broadcast_gradient(device, options):
    layer, x = torch.nn.Conv2d(4, 6, (2, 3), **options).double(), torch.randn(4, 7, 8).double()
    wanted = layer(x), *torch.autograd.grad(layer(x).sum(), layer.weight)
    layer.to(device, torch.float32)
    with routed(convolution=1, convolution_backward=1):
        y = layer(x.to(device, torch.float32))
        y.sum().backward()
    assert_accurate(y, wanted[0])
    assert_accurate(layer.weight.grad, wanted[1])


@pytest.mark.parametrize("function", [functional.conv2d, functional.conv_transpose2d])
def test_first_second_and_forward_derivatives(device, function):
    def layer(*tensors):
        return function(*tensors, stride=2, padding=1, groups=2)

    shapes = (2, 4, 4, 3), (4, 2, 3, 2), (4,)
    leaves = [torch.randn(s, device=device, dtype=torch.float64).requires_grad_() for s in shapes]
    with routed(convolution=1, convolution_backward=1):
        assert torch.autograd.gradcheck(layer, leaves, check_forward_ad=True, fast_mode=True)
        assert torch.autograd.gradgradcheck(layer, leaves, fast_mode=True)


def test_per_sample_gradients_through_vmap(device):
    def gradients(w, x):
        loss = torch.func.grad(lambda w, x: functional.conv1d(x, w).square().sum())
        return torch.func.vmap(loss, (None, 0))(w, x)

    w, x = torch.randn(5, 4, 3, device=device), torch.randn(3, 4, 20, device=device)
    with routed(convolution_backward=1):
        ours = gradients(w, x)
    assert_accurate(ours, gradients(*exact(w, x)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_autocast(device, dtype):
    x, w = (torch.randn(s).to(device, dtype).float() for s in [(2, 16, 9, 9), (8, 16, 3, 3)])
    dy = torch.randn(2, 8, 7, 7).to(device, dtype)
    with routed(convolution=1, convolution_backward=1):
        with torch.autocast(device, dtype):
            y = functional.conv2d(x, w.requires_grad_())
        y.backward(dy)
    assert (y.dtype, w.grad.dtype) == (dtype, torch.float32)
    assert_accurate(y, functional.conv2d(*exact(x, w)))
    assert_accurate(w.grad.to(dtype), torch.nn.grad.conv2d_weight(*exact(x), w.shape, *exact(dy)))


MISTAKES = {
    "channels": lambda x, w: functional.conv2d(x, w[:, :3]),
    "rank": lambda x, w: functional.conv2d(x, w[0]),
    "filter too large": lambda x, w: functional.conv2d(x[..., :2], w),
    "types": lambda x, w: functional.conv2d(x, w.double()),
    "bias type": lambda x, w: functional.conv2d(x.half(), w.half(), w.new_zeros(6)),
    "bias length": lambda x, w: functional.conv2d(x, w, w.new_zeros(1)),
    "bias rank": lambda x, w: functional.conv2d(x, w, w.new_zeros(6, 1)),
    "stride 0": lambda x, w: functional.conv2d(x, w, stride=0),
    "dilation 0": lambda x, w: functional.conv2d(x, w, dilation=0),
    "groups 0": lambda x, w: functional.conv2d(x, w, groups=0),
    "negative padding": lambda x, w: functional.conv2d(x, w, padding=-1),
    "three strides": lambda x, w: functional.conv2d(x, w, stride=(1, 1, 1)),
    "output padding": lambda x, w: functional.conv_transpose2d(x, w[:4], output_padding=1),
    "all cropped": lambda x, w: functional.conv_transpose2d(x, w[:4], padding=6),
    "bool": lambda x, w: functional.conv2d(x > 0, w > 0),
    "too much memory": lambda x, w: functional.conv2d(x[:1].expand(2**38, -1, -1, -1), w),
    "gradient rank": lambda x, w: torch.nn.grad.conv2d_input(x.shape, w, x[0]),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_errors_stay_pytorchs(device, mistake):
    x, w = torch.randn(2, 4, 8, 8, device=device), torch.randn(6, 4, 3, 3, device=device)
    with pytest.raises(RuntimeError) as stock:
        MISTAKES[mistake](x, w)
    with anywave.torch.enabled(), pytest.raises(RuntimeError) as ours:
        MISTAKES[mistake](x, w)
    assert ours.type is stock.type
    assert str(ours.value)[:100] == str(stock.value)[:100]


@pytest.mark.parametrize(
    ("change", "reason"),
    [(lambda t: t.long(), "the type is not"), (lambda t: t[:0] if len(t) == 2 else t, "empty")],
)
def test_what_is_not_handled_falls_back_with_a_reason(change, reason):
    x, w = change(9 * torch.randn(2, 4, 8, 8)), change(9 * torch.randn(6, 4, 3, 3))
    y, why = reasons(lambda: functional.conv2d(x, w))
    assert torch.equal(y, functional.conv2d(x, w))
    assert why.startswith("convolution: ")
    assert reason in why


def test_complex_layers_run_as_real_ones():
    x, w = (torch.randn(s, dtype=torch.complex128) for s in [(2, 4, 8), (6, 4, 3)])
    with routed(convolution=3):
        y = functional.conv1d(x.conj(), w)
    assert_accurate(torch.view_as_real(y), torch.view_as_real(functional.conv1d(x.conj(), w)))


def test_results_are_ordinary_tensors_and_no_reference_is_kept(device):
    x, w, bias = (torch.randn(s, device=device) for s in [(2, 4, 8), (6, 4, 3), (6,)])
    with routed():
        y = functional.conv1d(x, w, bias)
        with torch.inference_mode():
            assert functional.conv1d(x, w).is_inference()
    with anywave.torch.enabled(), pytest.raises(RuntimeError, match="stride"):
        functional.conv1d(x, w, bias, stride=0)
    assert [tensor._use_count() for tensor in (x, w, bias, y)] == [1] * 4
    assert y.resize_(1000).numel() == 1000
