"""Convolution through libMIOpen, against PyTorch in f64."""

import ctypes as c
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from accuracy import assert_accurate
from client import (
    BAD_PARM,
    ONE,
    ZERO,
    Performance,
    Session,
    ask,
    call,
    channels_last,
    describe,
    status,
)
from layer import Layer

from anywave import _capi
from anywave._library import lib, sized

PLAIN = {"x": (2, 16, 9, 11), "w": (24, 16, 3, 3), "pad": 1}
LAYERS = {
    "plain": PLAIN,
    "half": {**PLAIN, "dtype": torch.float16, "layout": channels_last},
    "bfloat": {**PLAIN, "dtype": torch.bfloat16},
    "double": {**PLAIN, "dtype": torch.float64},
    "uneven": {
        "x": (2, 6, 12, 9),
        "w": (4, 3, 3, 2),
        "pad": [2, 0],
        "stride": [1, 3],
        "dilation": [2, 1],
        "groups": 2,
    },
    "depthwise": {"x": (2, 8, 10, 10), "w": (8, 1, 3, 3), "stride": 2, "groups": 8, "mode": 3},
    "transposed": {
        "x": (2, 6, 5, 4),
        "w": (6, 2, 3, 3),
        "pad": 1,
        "stride": 2,
        "extra": [1, 0],
        "groups": 2,
        "mode": 1,
    },
    "line": {"x": (3, 4, 30), "w": (5, 4, 7), "pad": 3},
    "volume": {
        "x": (1, 4, 5, 6, 7),
        "w": (8, 4, 2, 3, 3),
        "pad": [0, 1, 1],
        "layout": channels_last,
    },
    "misaligned": {**PLAIN, "dtype": torch.float16, "layout": channels_last, "offset": 1},
}


def user_rows():
    info = sized(_capi.aw_db_info)
    lib.aw_db_describe(_capi.aw_source.AW_SOURCE_USER_DB, c.byref(info))
    return info.rows


@pytest.mark.parametrize("name", LAYERS)
def test_find_then_run(session, name):
    layer = Layer(session, **LAYERS[name])
    rank, sizes = c.c_int(), (c.c_int * 5)()
    descriptors = layer.conv, layer.x.descriptor, layer.w.descriptor
    call("GetConvolutionNdForwardOutputDim", *descriptors, c.byref(rank), sizes)
    assert tuple(sizes[: rank.value]) == layer.dy.like.shape
    for each in layer.passes:
        (best,) = each.find()
        assert best.memory <= each.workspace_size()
        assert each.output.get().isnan().all()
        assert_accurate(each.run(best.algorithm, best.memory), each.expected)


@pytest.mark.parametrize("name", ["half", "misaligned"])
def test_immediate_mode(session, name):
    for each in Layer(session, **LAYERS[name]).passes:
        solutions = each.solutions()
        assert len({solution.id for solution in solutions}) == len(solutions) <= 10
        assert [s.time for s in solutions] == sorted(s.time for s in solutions)
        assert min(solution.workspace for solution in solutions) == 0
        for solution in solutions:
            function = f"Convolution{each.name}GetSolutionWorkspaceSize"
            assert ask(c.c_size_t, function, *each.query, solution.id) == solution.workspace
            call(f"Convolution{each.name}CompileSolution", *each.query, solution.id)
            assert_accurate(each.run_solution(solution), each.expected)


def test_any_algorithm_runs_without_find_or_workspace(session):
    for each in Layer(session, **PLAIN).passes:
        for algorithm in range(6):
            assert_accurate(each.run(algorithm, 0), each.expected)


@pytest.mark.parametrize("name", ["plain", "double"])
def test_alpha_and_beta(session, name):
    for each in Layer(session, **LAYERS[name]).passes:
        before = torch.randn_like(each.like)
        result = each.run(0, each.workspace_size(), alpha=0.5, beta=-2, before=before)
        assert_accurate(result, 0.5 * each.expected - 2 * before.double())


@pytest.mark.parametrize("layout", [torch.Tensor.contiguous, channels_last])
def test_bias(session, layout):
    values, bias = layout(torch.randn(3, 5, 4, 6)), torch.randn(1, 5, 1, 1)
    y, gradient = session.put(values), session.blank(bias)
    call("ConvolutionBackwardBias", session.handle, ONE, y, ZERO, gradient)
    assert_accurate(gradient.get(), values.double().sum((0, 2, 3), keepdim=True))
    b = session.put(bias)
    call("ConvolutionForwardBias", session.handle, ONE, b, ZERO, y)
    assert torch.equal(y.get(), values + bias)
    assert status("ConvolutionForwardBias", session.handle, ONE, y, ZERO, y) == BAD_PARM


def test_profiling(session):
    forward = Layer(session, **PLAIN).passes[0]
    forward.run(0, 0)
    assert ask(c.c_float, "GetKernelTime", session.handle) == 0
    call("EnableProfiling", session.handle, True)
    forward.run(0, 0)
    assert ask(c.c_float, "GetKernelTime", session.handle) > 0


def test_int8(cpu):
    x, w = (torch.randint(-128, 128, shape, dtype=torch.int8) for shape in (PLAIN["x"], PLAIN["w"]))
    expected = torch.conv2d(x.double(), w.double(), padding=1).int()
    y, conv = cpu.put(torch.zeros_like(expected)), Layer(cpu, **PLAIN).conv
    call("ConvolutionForward", cpu.handle, ONE, cpu.put(x), cpu.put(w), conv, 0, ZERO, y, None, 0)
    assert torch.equal(y.get(), expected)


@pytest.mark.parametrize("how", ["exhaustive", "descriptor", "setting"])
def test_only_a_requested_search_is_made(cpu, setting, tmp_path, how):
    setting("user_db_path", tmp_path)
    layer = Layer(cpu, **PLAIN)
    forward = layer.passes[0]
    forward.find()
    if how == "descriptor":
        call("SetConvolutionFindMode", layer.conv, 1)
    if how == "setting":
        setting("find_mode", "normal")
    forward.solutions()
    size = forward.workspace_size()
    assert user_rows() == 0

    results = forward.find(wanted=6, exhaustive=how == "exhaustive")
    assert user_rows() == 1
    assert len({result.algorithm for result in results}) == len(results) >= 1
    assert [result.time for result in results] == sorted(result.time for result in results)
    for result in results:
        assert result.time > 0
        assert result.memory <= size
        assert_accurate(forward.run(result.algorithm, result.memory), forward.expected)


def test_workspace_limits(cpu, setting):
    shapes = {"x": (1, 64, 28, 28), "w": (64, 64, 3, 3), "pad": 1}
    forward = Layer(cpu, **shapes).passes[0]
    assert any(solution.workspace for solution in forward.solutions())
    assert {result.memory for result in forward.find(wanted=6, size=0)} == {0}
    setting("workspace_limit", 0)
    setting("find_mode", "normal")
    forward = Layer(Session("cpu"), **shapes).passes[0]
    assert forward.workspace_size() == 0
    assert {solution.workspace for solution in forward.solutions()} == {0}


def test_an_id_serves_another_handle(cpu):
    solution = Layer(cpu, **PLAIN).passes[0].solutions()[-1]
    forward = Layer(Session("cpu"), **PLAIN).passes[0]
    assert_accurate(forward.run_solution(solution), forward.expected)
    assert status("ConvolutionForwardCompileSolution", *forward.query, 7) == BAD_PARM


def test_more_problems_than_a_handle_remembers(cpu):
    layer = Layer(cpu, **PLAIN)
    forward = layer.passes[0]
    first = forward.run(1, 0)
    for batch in range(3, 1100):
        x, y = describe((batch, 16, 9, 11)), describe((batch, 24, 9, 11))
        query = cpu.handle, layer.w.descriptor, x, layer.conv, y
        assert ask(c.c_size_t, "ConvolutionForwardGetSolutionCount", *query) >= 1
    assert torch.equal(forward.run(1, 0), first)


def test_threads_share_a_handle(cpu):
    layers = [Layer(cpu, (1, 4, 8, width), (4, 4, 3, 3)) for width in range(5, 13)]

    def work(each):
        for _ in range(10):
            (best,) = each.find()
            assert_accurate(each.run(best.algorithm, best.memory), each.expected)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, [each for layer in layers for each in layer.passes]))


def test_bad_calls_leave_the_handle_usable(cpu):
    layer = Layer(cpu, **PLAIN)
    forward, x, w, conv = layer.passes[0], layer.x, layer.w, layer.conv
    y = forward.output
    for operands in [
        (None, ONE, x, w, conv, 0, ZERO, y),
        (cpu.handle, ONE, x, w, None, 0, ZERO, y),
        (cpu.handle, ONE, None, x.address, w, conv, 0, ZERO, y),
        (cpu.handle, ONE, x.descriptor, None, w, conv, 0, ZERO, y),
        (cpu.handle, ONE, x, w, conv, 9, ZERO, y),
        (cpu.handle, ONE, x, w, conv, 0, ZERO, x),
        (cpu.handle, ONE, describe((2, 16, 9)), x.address, w, conv, 0, ZERO, y),
        (cpu.handle, ONE, x, w, conv, 0, ZERO, describe((1,)), y.address),
    ]:
        assert status("ConvolutionForward", *operands, None, 0) == BAD_PARM
    results = c.byref(c.c_int()), c.byref(Performance()), None, 0, False
    assert (
        status("FindConvolutionForwardAlgorithm", cpu.handle, x, w, conv, y, 0, *results)
        == BAD_PARM
    )
    assert y.get().isnan().all()
    assert_accurate(forward.run(0, 0), forward.expected)


def test_on_pytorchs_stream_and_in_its_graph(gpu):
    session = Session("hip" if torch.version.hip else "cuda")
    layer = Layer(session, **PLAIN)
    forward, stream, graph = layer.passes[0], torch.cuda.Stream(), torch.cuda.CUDAGraph()
    x, y = torch.zeros_like(layer.x.like, device=gpu), torch.empty_like(forward.like, device=gpu)
    size = forward.workspace_size()
    workspace = torch.empty(size, dtype=torch.int8, device=gpu)
    call("SetStream", session.handle, stream.cuda_stream)
    with torch.cuda.graph(graph, stream=stream):
        inputs = session.handle, ONE, layer.x.descriptor, x.data_ptr(), layer.w, layer.conv
        output = 5, ZERO, layer.dy.descriptor, y.data_ptr(), workspace.data_ptr(), size
        call("ConvolutionForward", *inputs, *output)
    x.copy_(layer.x.like)
    graph.replay()
    assert_accurate(y, forward.expected)
