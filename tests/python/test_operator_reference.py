"""The fp64 references of the operators other than convolution, against PyTorch."""

import json
import subprocess
from collections import Counter

import torch
from torch.nn import functional


class Case:
    def __init__(self, printed):
        self.record = json.loads(printed)
        self.operator, *words = self.record["line"].split()
        self.flags = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}

    def number(self, name, usual):
        return float(self.flags.get(name, usual))

    def tensor(self, name, absent=None):
        if name not in self.record:
            return absent
        given = self.record[name]
        return torch.tensor(given["values"], dtype=torch.float64).reshape(given["shape"])

    def activate(self, values):
        name = self.flags.get("activation")
        if name == "leaky_relu":
            return functional.leaky_relu(values, self.number("leaky_slope", 0))
        return getattr(functional, name)(values) if name else values


def elementwise(case):
    x, shape = case.tensor("x"), case.tensor("y").shape
    if x.shape != shape:
        x = functional.interpolate(x, size=shape[2:], mode="nearest-exact")
    y = case.number("alpha", 1) * x * case.tensor("factor", 1) + case.number("shift", 0)
    y = case.activate(y + case.number("beta", 1) * case.tensor("addend", 0))
    low, high = case.number("low", 0), case.number("high", 0)
    if case.flags.get("limit") == "tanh":
        return low + (high - low) * torch.sigmoid(4 * (y - (low + high) / 2) / (high - low))
    return y.clamp(low, high) if "limit" in case.flags else y


def group_norm(case):
    x, groups = case.tensor("x"), int(case.number("groups", 1))
    weight = case.tensor("weight", torch.ones(x.shape[1], dtype=x.dtype))
    bias = case.tensor("bias", torch.zeros_like(weight))
    epsilon = case.number("epsilon", 1e-5)
    grouped = x.reshape(x.shape[0], groups, -1)
    if "pass" not in case.flags:
        return case.activate(torch.group_norm(x, groups, weight, bias, epsilon))
    if case.flags["pass"] == "measure":
        variance, mean = torch.var_mean(grouped, 2, correction=0)
        return torch.stack([torch.full_like(mean, grouped.shape[2]), mean, variance], 2)[None]
    counts, means, variances = case.tensor("statistics").unbind(3)
    shares = counts / counts.sum(0)
    mean = (shares * means).sum(0)
    variance = (shares * (variances + (means - mean) ** 2)).sum(0)
    y = (grouped - mean[..., None]) / (variance[..., None] + epsilon).sqrt()
    y = y.reshape(*x.shape[:2], -1) * weight[:, None] + bias[:, None]
    return case.activate(y.reshape(x.shape))


def matmul(case):
    c = case.number("alpha", 1) * (case.tensor("a") @ case.tensor("b")) + case.tensor("bias", 0)
    return case.activate(c + case.tensor("residual", 0) + case.number("beta", 0) * case.tensor("c"))


def softmax(case):
    return case.number("total", 1) * torch.softmax(case.number("scale", 1) * case.tensor("x"), -1)


def attention(case):
    q, k, v = map(case.tensor, "qkv")
    return functional.scaled_dot_product_attention(q, k, v, scale=case.number("scale", 0))


def topk(case):
    k, descending = case.tensor("values").shape[-1], "smallest" not in case.flags
    values, indices = case.tensor("x").sort(descending=descending, stable=True)
    indices = indices.double() + case.number("first_index", 0)
    return {"values": values[..., :k], "indices": indices[..., :k]}


ANSWERS = {f.__name__: f for f in (elementwise, group_norm, matmul, softmax, attention, topk)}


def test_references_agree_with_pytorch(build):
    command = [build / "tests/print_reference", "--operators"]
    printed = subprocess.run(command, capture_output=True, check=True)
    seen = Counter()
    for case in map(Case, printed.stdout.splitlines()):
        line, answer = case.record["line"], ANSWERS[case.operator](case)
        for name in (name for name in case.record if name.startswith("answer")):
            wanted = answer if name == "answer" else answer[name.removeprefix("answer ")]
            torch.testing.assert_close(case.tensor(name), wanted, rtol=1e-9, atol=1e-9, msg=line)
        seen.update(set(line.split()))
    features = """--addend --factor --shift clamp tanh measure apply --weight --residual --beta
        --total relu leaky_relu silu gelu"""
    assert [feature for feature in [*ANSWERS, *features.split()] if seen[feature] < 3] == []
