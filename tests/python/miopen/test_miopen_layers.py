"""Activations, pooling and batch normalisation through libMIOpen, against PyTorch in f64."""

import ctypes as c

import pytest
import torch
from accuracy import assert_accurate, exact
from client import (
    BAD_PARM,
    NOT_IMPLEMENTED,
    ONE,
    ZERO,
    ask,
    call,
    channels_last,
    create,
    scalar,
    status,
)
from torch.nn import functional

A, B, G = 0.25, 1.5, 2.5
CURVES = [
    lambda x: x * 1,
    torch.sigmoid,
    lambda x: B * torch.tanh(A * x),
    torch.relu,
    functional.softplus,
    torch.abs,
    lambda x: (A + B * x).clamp(min=0) ** G,
    lambda x: x.clamp(0, A),
    lambda x: functional.leaky_relu(x, A),
    lambda x: functional.elu(x, A),
    lambda x: x.clamp(A, B),
]
STORAGE = {
    "float": (torch.float32, torch.Tensor.contiguous),
    "half": (torch.float16, channels_last),
}


def differentiate(function, dy_like, *inputs):
    """The result, a random gradient for it, and the inputs' gradients."""
    leaves = [value.clone().requires_grad_() for value in exact(*inputs)]
    y = function(*leaves)
    dy = dy_like(torch.randn(y.shape).to(inputs[0].dtype))
    return y.detach(), dy, *torch.autograd.grad(y, leaves, dy.double())


def activation(mode):
    descriptor = create("ActivationDescriptor")
    call("SetActivationDescriptor", descriptor, mode, A, B, G)
    return descriptor


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("mode", range(len(CURVES)))
def test_activation(session, mode, in_place):
    values = torch.randn((301,) if mode % 2 else (2, 3, 5, 7))
    expected, gradient, expected_dx = differentiate(CURVES[mode], torch.clone, values)
    x, dy = session.put(values), session.put(gradient)
    # As in MIOpen, the slopes of softplus, abs and power need the original x.
    y, dx = (x, dy) if in_place and mode not in (4, 5, 6) else map(session.blank, (values, values))
    call("ActivationForward", session.handle, activation(mode), ONE, x, ZERO, y)
    assert_accurate(y.get(), expected)
    call("ActivationBackward", session.handle, activation(mode), ONE, y, dy, x, ZERO, dx)
    assert_accurate(dx.get(), expected_dx)


def pooling(mode, window, pad, stride):
    descriptor = create("PoolingDescriptor")
    call("SetNdPoolingDescriptor", descriptor, mode, len(window), window, pad, stride)
    call("SetPoolingIndexType", descriptor, 2)
    return descriptor


POOLINGS = {
    "overlapping": ((2, 8, 9, 12), (3, 2), (1, 0), (2, 1)),
    "wide": ((1, 3, 14, 15), (12, 13), (0, 2), (1, 2)),
    "volume": ((2, 3, 5, 6, 7), (2, 3, 2), (1, 1, 0), (2, 1, 3)),
}


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("mode", range(3))
@pytest.mark.parametrize("name", POOLINGS)
def test_pooling(session, name, mode, storage):
    (shape, window, pad, stride), (dtype, layout) = POOLINGS[name], STORAGE[storage]
    pool = getattr(functional, f"{'avg' if mode else 'max'}_pool{len(window)}d")
    options = {"count_include_pad": mode == 2} if mode else {}
    values = layout(torch.randn(shape).to(dtype))
    expected, gradient, expected_dx = differentiate(
        lambda x: pool(x, window, stride, pad, **options), layout, values
    )
    descriptor, sizes = pooling(mode, window, pad, stride), (c.c_int * len(shape))()
    x, y, dx = session.put(values), session.blank(gradient), session.blank(values)
    call("GetPoolingNdForwardOutputDim", descriptor, x.descriptor, len(shape), sizes)
    assert tuple(sizes) == expected.shape

    size = ask(c.c_size_t, "PoolingGetWorkSpaceSizeV2", descriptor, y.descriptor)
    assert size <= ask(c.c_size_t, "PoolingGetWorkSpaceSize", y.descriptor)
    assert (size > 0) == (mode == 0)
    workspace = session.workspace(size)
    call("PoolingForward", session.handle, descriptor, ONE, x, ZERO, y, True, workspace, size)
    assert_accurate(y.get(), expected)
    dy = session.put(gradient.contiguous())
    call("PoolingBackward", session.handle, descriptor, ONE, y, dy, x, ZERO, dx, workspace)
    assert_accurate(dx.get(), expected_dx)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("mode", range(3))
@pytest.mark.parametrize(
    ("shape", "pad", "stride"),
    [((5, 7), (2, 5), (1, 3)), ((6, 4), (2, 1), (3, 1)), ((1, 4), (2, 0), (3, 2))],
)
def test_windows_that_lie_in_the_padding(session, shape, pad, stride, mode, storage):
    """PyTorch refuses these, so the padding is made by hand."""
    dtype, layout = STORAGE[storage]

    def padded(x, value):
        return functional.pad(x, (pad[1], pad[1], pad[0], pad[0]), value=value)

    def pool(x):
        if mode == 0:
            return functional.max_pool2d(padded(x, torch.finfo(dtype).min), 2, stride)
        share = functional.avg_pool2d(padded(torch.ones_like(x), mode - 1), 2, stride)
        return functional.avg_pool2d(padded(x, 0), 2, stride) / share.clamp(min=0.25)

    values = layout(torch.randn(2, 3, *shape).to(dtype))
    expected, gradient, expected_dx = differentiate(pool, layout, values)
    descriptor = pooling(mode, (2, 2), pad, stride)
    x, y, dx = session.put(values), session.blank(gradient), session.blank(values)
    size = ask(c.c_size_t, "PoolingGetWorkSpaceSizeV2", descriptor, y.descriptor)
    workspace = session.workspace(size)
    call("PoolingForward", session.handle, descriptor, ONE, x, ZERO, y, True, workspace, size)
    assert_accurate(y.get(), expected)
    assert mode or torch.equal(y.get().double(), expected)
    dy = session.put(gradient)
    call("PoolingBackward", session.handle, descriptor, ONE, y, dy, x, ZERO, dx, workspace)
    assert_accurate(dx.get(), expected_dx)
    assert (
        status("PoolingForward", session.handle, descriptor, ONE, x, ZERO, x, False, None, 0)
        == BAD_PARM
    )


def test_max_pooling_needs_a_workspace_only_for_its_gradient(cpu):
    values = torch.randn(1, 2, 4, 4)
    expected = functional.max_pool2d(values, 2)
    x, y = cpu.put(values), cpu.blank(expected)
    forward = cpu.handle, pooling(0, (2, 2), (0, 0), (2, 2)), ONE, x, ZERO, y
    assert status("PoolingForward", *forward, True, None, 100) == BAD_PARM
    assert status("PoolingForward", *forward, True, cpu.workspace(7), 7) == BAD_PARM
    call("PoolingForward", *forward, False, None, 0)
    assert torch.equal(y.get(), expected)
    assert status("PoolingBackward", *forward[:3], y, y, x, ZERO, x, None) == BAD_PARM


NORMS = {
    "spatial": (1, (4, 8, 5, 6), *STORAGE["float"]),
    "half": (1, (4, 8, 5, 6), *STORAGE["half"]),
    "volume": (1, (3, 4, 2, 5, 3), *STORAGE["float"]),
    "per_activation": (0, (16, 3, 4, 2), *STORAGE["float"]),
    "matrix": (0, (16, 5, 1, 1), *STORAGE["half"]),
}


@pytest.mark.parametrize("version", ["", "_V2"])
@pytest.mark.parametrize("name", NORMS)
def test_batch_norm(session, name, version):
    mode, shape, dtype, layout = NORMS[name]
    values = layout((torch.randn(shape) * 2 + 1).to(dtype))
    x, derived = session.put(values), create("TensorDescriptor")
    call("DeriveBNTensorDescriptor", derived, x.descriptor, mode)
    count = ask(c.c_size_t, "GetTensorNumBytes", derived) // 4
    assert count == (shape[1] if mode else values[0].numel())
    descriptors = [derived] * (4 if version else 1)
    given = [torch.randn(count), torch.randn(count), torch.randn(count), torch.rand(count) + 0.5]
    running = exact(*given[2:])

    def norm(x, scale, bias, training=True):
        channels = x.reshape(shape[0], count, -1)
        return functional.batch_norm(channels, *running, scale, bias, training, 0.25, 1e-3).reshape(
            shape
        )

    expected, gradient, *expected_gradients = differentiate(norm, layout, values, *given[:2])
    scale, bias, mean, variance = map(session.put, given)
    saved = [session.blank(given[0]) for _ in range(2)]
    y = session.blank(values)
    forward = [session.handle, mode, ONE, ZERO, x, y, *descriptors, scale.address, bias.address]
    statistics = [mean.address, variance.address, 1e-3]
    kept = [tensor.address for tensor in saved]
    call(f"BatchNormalizationForwardTraining{version}", *forward, 0.25, *statistics, *kept)
    batch_variance, batch_mean = torch.var_mean(
        values.double().reshape(shape[0], count, -1), (0, 2), correction=0
    )
    wanted = [expected, *running, batch_mean, (batch_variance + 1e-3).rsqrt()]
    for result, reference in zip([y, mean, variance, *saved], wanted, strict=True):
        assert_accurate(result.get(), reference)

    call(f"BatchNormalizationForwardInference{version}", *forward, *statistics)
    assert_accurate(y.get(), norm(*exact(values, *given[:2]), training=False))
    call(f"BatchNormalizationForwardInference{version}", *forward, None, None, 1e-3)
    assert_accurate(y.get(), expected)

    for pair in (kept, [None, None]):
        dx, dscale, dbias = results = [session.blank(like) for like in (values, *given[:2])]
        data = [session.handle, mode, ONE, ZERO, ONE, ZERO, x, session.put(gradient), dx]
        parameters = [*descriptors, scale.address, dscale.address, dbias.address]
        call(f"BatchNormalizationBackward{version}", *data, *parameters, 1e-3, *pair)
        for result, reference in zip(results, expected_gradients, strict=True):
            assert_accurate(result.get(), reference)


def test_an_epsilon_of_zero_is_no_default(cpu):
    values, tiny = torch.randn(2, 1, 3, 3), cpu.put(torch.full((1, 1, 1, 1), 2.0**-20))
    one, zero = cpu.put(torch.ones(1)), cpu.put(torch.zeros(1))
    x, y = cpu.put(values), cpu.blank(values)
    parameters = tiny.descriptor, one.address, zero.address, zero.address, tiny.address
    call("BatchNormalizationForwardInference", cpu.handle, 1, ONE, ZERO, x, y, *parameters, 0.0)
    assert_accurate(y.get(), values.double() * 2**10)


def test_refusals(cpu):
    values = torch.randn(2, 3, 4, 4)
    x, y, last = cpu.put(values), cpu.blank(values), cpu.put(channels_last(values))
    assert (
        status("ActivationForward", cpu.handle, activation(3), scalar(2), x, ZERO, y)
        == NOT_IMPLEMENTED
    )
    assert status("SetActivationDescriptor", activation(3), 11, A, B, G) == BAD_PARM
    descriptor = pooling(1, (5, 5), (0, 0), (1, 1))
    assert status("GetPoolingNdForwardOutputDim", descriptor, x.descriptor, 4, [0] * 4) == BAD_PARM

    def infer(mode, x, like):
        ones = cpu.put(torch.ones(like))
        parameters = ones.descriptor, *[ones.address] * 4
        return status(
            "BatchNormalizationForwardInference",
            cpu.handle,
            mode,
            ONE,
            ZERO,
            x,
            y,
            *parameters,
            1e-5,
        )

    assert infer(1, x, (1, 2, 1, 1)) == BAD_PARM
    assert infer(0, x, (1, 3, 1, 1)) == BAD_PARM
    assert infer(0, last, (1, 3, 4, 4)) == NOT_IMPLEMENTED
    assert y.get().isnan().all()
