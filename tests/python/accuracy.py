"""The accuracy promise, as an assertion."""

import torch

EPS = {torch.float64: 2**-44, torch.float32: 2**-15, torch.float16: 2**-10, torch.bfloat16: 2**-7}


def exact(*tensors):
    return [tensor.detach().cpu().double() for tensor in tensors]


def assert_accurate(result, reference, eps=None):
    """With rms(reference) for the scale, which is the tighter of the promise's two."""
    assert result.shape == reference.shape
    bound = (eps or EPS[result.dtype]) * (reference.abs() + 4 * reference.square().mean().sqrt())
    assert ((result.cpu().double() - reference).abs() <= bound).all()
