"""anywave.topk, against a stable sort."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import anywave


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("k", [0, 1, 100, 3001])
def test_it_is_the_start_of_a_stable_sort(device, dtype, largest, k):
    x = torch.randn(2, 3, 3001, device=device).to(dtype)
    x[0, :, ::700] = torch.nan
    values, indices = anywave.topk(x, k, largest)
    wanted = x.sort(descending=largest, stable=True)
    assert torch.equal(indices, wanted.indices[..., :k])
    torch.testing.assert_close(values, wanted.values[..., :k], rtol=0, atol=0, equal_nan=True)


def test_numpy_views_are_read_in_place_and_answered_in_kind():
    x = np.random.default_rng(0).integers(0, 9, (50, 7)).astype(np.float32).T[:, ::-1]
    values, indices = anywave.topk(x, 5, largest=False)
    assert (values.dtype, indices.dtype) == (np.float32, np.int64)
    np.testing.assert_array_equal(indices, x.argsort(kind="stable")[:, :5])
    np.testing.assert_array_equal(values, np.sort(x)[:, :5])


def test_a_short_row_is_padded():
    values, indices = anywave.topk(np.array([1, 2], np.float32), 3)
    assert (values.tolist(), indices.tolist()) == ([2, 1, -np.inf], [1, 0, -1])


def test_a_plan_returns_both_results():
    plan = anywave.topk.plan(torch.empty(4, 9), 2)
    x = torch.randn(4, 9)
    assert all(map(torch.equal, plan(x), torch.topk(x, 2)))


@pytest.mark.parametrize(
    ("x", "k", "error", "words"),
    [
        (np.zeros(9, np.float32), anywave.TOPK_LIMIT + 1, anywave.UnsupportedError, "65536"),
        (np.zeros(9, np.float32), -1, anywave.InvalidError, "at least 0"),
        (np.zeros(9, np.float32), 1.5, TypeError, "whole"),
        (np.zeros(9), 1, anywave.InvalidError, "f32, f16 or bf16"),
        (np.zeros((), np.float32), 1, anywave.InvalidError, "no axis"),
    ],
)
def test_bad_arguments_are_named(x, k, error, words):
    with pytest.raises(error, match=words):
        anywave.topk(x, k)


def test_the_benchmark_checks_and_reports(build):
    flags = ["--device=cpu", "--shapes=3x500", "-k7", "--budget=0"]
    command = [sys.executable, build.parent / "bench/topk.py", *flags]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "k=7" in printed
    assert "geometric mean" in printed
