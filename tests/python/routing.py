"""Runs the same PyTorch code with and without anywave.torch."""

import contextlib

import anywave.torch


@contextlib.contextmanager
def routed(**least):
    """Everything inside must be handled: each named operator at least that often."""
    anywave.torch.stats(reset=True)
    with anywave.torch.enabled():
        yield
    stats = anywave.torch.stats()
    assert stats["reasons"] == {}
    assert stats["handled"] > 0
    for name, count in least.items():
        assert stats["operators"][name]["handled"] >= count


def reasons(function):
    """The function's result, and why its calls fell back."""
    anywave.torch.stats(reset=True)
    with anywave.torch.enabled():
        result = function()
    return result, " ".join(anywave.torch.stats()["reasons"])


def layout(tensor):
    """The strides that any address depends on."""
    return [step for size, step in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]
