"""What anywave.torch takes from PyTorch on a GPU: streams, graphs, memory and cuDNN's flags."""

import pytest
import torch
from accuracy import EPS, assert_accurate, exact
from routing import routed
from torch.nn import functional

import anywave
from anywave._capi import aw_db_info, aw_source
from anywave._library import lib, sized


def layer(gpu, dtype=torch.float16, side=16):
    return [torch.randn(s, device=gpu, dtype=dtype) for s in [(2, 64, side, side), (64, 64, 3, 3)]]


def both_passes(x, w):
    y = functional.conv2d(x, w, padding=1)
    return y, torch.nn.grad.conv2d_weight(x, w.shape, x, padding=1)


def test_work_follows_the_current_stream(gpu):
    (x, w), side = layer(gpu), torch.cuda.Stream()
    late = torch.zeros_like(x)
    with routed():
        both_passes(x, w)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(200_000_000)
            ours = both_passes(late.copy_(x), w)
            assert not side.query()
    side.synchronize()
    for result, reference in zip(ours, both_passes(*exact(x, w)), strict=True):
        assert_accurate(result, reference)


def test_a_graph_captures_unplanned_calls_and_outlives_their_plans(gpu):
    (x, w), graph = layer(gpu, side=17), torch.cuda.CUDAGraph()
    with routed(), torch.backends.cudnn.flags(enabled=True, benchmark=True):  # noqa: SIM117
        with torch.cuda.graph(graph):
            ours = both_passes(x, w)
    anywave.configure()
    for _ in range(2):
        x.normal_()
        graph.replay()
        for result, reference in zip(ours, both_passes(*exact(x, w)), strict=True):
            assert_accurate(result, reference)


def test_only_the_results_stay_allocated(gpu):
    x, w = layer(gpu)
    before = torch.cuda.memory_allocated()
    with routed():
        ours = both_passes(x, w)
    assert torch.cuda.memory_allocated() - before == sum(result.nbytes for result in ours)


def test_tf32_follows_the_flag_at_each_call(gpu):
    if torch.version.hip or torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("this GPU does not use TF32")
    x, w = layer(gpu, torch.float32)
    references = both_passes(*exact(x, w))
    for allowed in True, False, True:
        with routed(), torch.backends.cudnn.flags(enabled=True, allow_tf32=allowed):
            ours = both_passes(x, w)
        for result, reference in zip(ours, references, strict=True):
            assert_accurate(result, reference, EPS[torch.float16 if allowed else torch.float32])
            error = (result.cpu() - reference).norm() / reference.norm()
            assert (error > EPS[torch.float32]) == allowed


def test_the_benchmark_flag_searches(gpu):
    def rows():
        info = sized(aw_db_info)
        lib.aw_db_describe(aw_source.AW_SOURCE_USER_DB, info)
        return info.rows

    x, w = (torch.randn(s, device=gpu).half() for s in [(2, 24, 9, 9), (40, 24, 1, 1)])
    before = rows()
    for benchmark in False, True:
        with routed(), torch.backends.cudnn.flags(enabled=True, benchmark=benchmark):
            assert_accurate(functional.conv2d(x, w), functional.conv2d(*exact(x, w)))
        assert rows() == before + benchmark


def test_tensors_on_two_devices_raise_pytorchs_error(gpu):
    x, w = layer(gpu)
    with anywave.torch.enabled(), pytest.raises(RuntimeError, match=r"same"):
        functional.conv2d(x, w.cpu())
