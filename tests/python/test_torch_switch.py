"""Turning anywave.torch on and off, its statistics, and PyTorch's threads."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from accuracy import assert_accurate, exact
from routing import reasons, routed
from torch.nn import functional

import anywave


def is_routed():
    before = anywave.torch.stats()["handled"]
    assert functional.conv1d(torch.ones(1, 2, 4), torch.ones(1, 2, 3)).tolist() == [[[6, 6]]]
    taken = anywave.torch.stats()["handled"] > before
    assert taken == anywave.torch.is_enabled()
    return taken


def run(program, **variables):
    environment = os.environ | variables
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
        timeout=200,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_calls_blocks_and_the_setting():
    assert not is_routed()
    anywave.torch.enable()
    anywave.torch.enable()
    try:
        assert is_routed()
        with anywave.torch.enabled(False):
            assert not is_routed()
            with anywave.torch.enabled():
                assert is_routed()
            assert not is_routed()
        anywave.configure(disable=True)
        assert not is_routed()
        anywave.configure(disable=None)
        assert is_routed()
    finally:
        anywave.torch.disable()
    assert not is_routed()
    assert anywave.torch.enabled()(is_routed)()
    with pytest.raises(KeyError), anywave.torch.enabled():
        raise KeyError
    assert not is_routed()


def test_a_fresh_process_obeys_the_variable_and_runs_quietly_on_pytorchs_threads():
    program = """
import os, sys, anywave
print("torch" in sys.modules)
import torch
torch.set_num_threads(3)
layer, x = torch.nn.Conv2d(32, 32, 3), torch.randn(4, 32, 64, 64)
stock = layer(x)
anywave.torch.enable()
print(torch.equal(layer(x), stock))
print("anywave.torch" in torch._C._dispatch_dump("aten::_convolution"))
threads = set(os.listdir("/proc/self/task"))
anywave.configure(disable=False, threads=8)
layer(x)
print(anywave.torch.stats()["handled"], set(os.listdir("/proc/self/task")) <= threads)

class Convolved(torch.utils.data.Dataset):
    def __len__(self): return 1
    def __getitem__(self, _): return layer(x).detach()
(forked,) = torch.utils.data.DataLoader(Convolved(), None, num_workers=1)
print(torch.allclose(forked, stock, atol=1e-4))
"""
    assert run(program, ANYWAVE_DISABLE="1") == ["False", "True", "False", "1", "True", "True"]


def test_stats_count_each_operator_and_reason():
    anywave.torch.stats(reset=True)
    x, w = torch.ones(1, 2, 4, requires_grad=True), torch.ones(1, 2, 3)
    with anywave.torch.enabled():
        functional.conv1d(x, w).sum().backward()
        for _ in range(2):
            functional.conv1d(x.long(), w.long())
    functional.conv1d(x.long(), w.long())
    assert anywave.torch.stats(reset=True) == {
        "handled": 2,
        "fell_back": 2,
        "operators": {
            "convolution": {"handled": 1, "fell_back": 2},
            "convolution_backward": {"handled": 1, "fell_back": 0},
        },
        "reasons": {"convolution: the type is not float16, bfloat16, float32 or float64": 2},
    }
    assert anywave.torch.stats() == {"handled": 0, "fell_back": 0, "operators": {}, "reasons": {}}


def test_a_wish_for_bf16_arithmetic_is_left_to_onednn():
    flags = torch.backends.mkldnn.conv
    before, flags.fp32_precision = flags.fp32_precision, "bf16"
    try:
        _, why = reasons(lambda: functional.conv1d(torch.ones(1, 2, 4), torch.ones(1, 2, 3)))
    finally:
        flags.fp32_precision = before
    assert "fp32_precision" in why


def test_more_shapes_than_routes_are_kept():
    w = torch.ones(1, 1, 1)
    with routed(convolution=10000):
        for length in [*range(1, 5001)] * 2:
            assert functional.conv1d(torch.ones(1, 1, length), w).sum() == length


def test_threads_convolve_while_others_switch_and_change_settings():
    def work(seed):
        x, w = torch.randn(2, 8, 10 + seed, 12), torch.randn(8, 8, 3, 3)
        wanted = functional.conv2d(*exact(x, w))
        for turn in range(100):
            with anywave.torch.enabled(turn % 3 > 0):
                assert_accurate(functional.conv2d(x, w), wanted)
            if turn % 10 == seed:
                anywave.configure()

    anywave.torch.stats(reset=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert anywave.torch.stats()["handled"] > 0
    assert not is_routed()
