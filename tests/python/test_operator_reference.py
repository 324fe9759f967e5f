"""The fp64 references of the operators other than convolution, against PyTorch."""

import json
import subprocess
from collections import Counter

import pytest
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


def activate(case):
    a, b, g = (case.number(name, 0) for name in "abg")
    curve, inverse = {
        "identity": (lambda x: x * 1, lambda y: y),
        "logistic": (torch.sigmoid, torch.logit),
        "tanh": (lambda x: b * torch.tanh(a * x), lambda y: torch.atanh(y / b) / a),
        "relu": (torch.relu, lambda y: y),
        "softplus": (functional.softplus, lambda y: y.expm1().log()),
        "abs": (torch.abs, None),
        "power": (lambda x: torch.where(a + b * x > 0, (a + b * x).abs() ** g, 0), None),
        "clipped_relu": (lambda x: functional.hardtanh(x, 0, a), lambda y: y),
        "leaky_relu": (lambda x: functional.leaky_relu(x, a), lambda y: y),
        "elu": (lambda x: functional.elu(x, a), lambda y: y.where(y > 0, (y / a).log1p())),
        "clamp": (lambda x: functional.hardtanh(x, a, b), lambda y: y),
        "silu": (functional.silu, None),
        "gelu": (functional.gelu, None),
    }[case.flags.get("curve", "identity")]
    if "pass" not in case.flags:
        return curve(case.tensor("x"))
    x = (case.tensor("x") if "x" in case.flags else inverse(case.tensor("y"))).requires_grad_()
    (dx,) = torch.autograd.grad(curve(x), x, case.tensor("dy"))
    return dx.where(x.isfinite(), case.tensor("answer"))  # a random y may be off the curve


def pooling(case):
    x, mode = case.tensor("x").requires_grad_(), case.flags.get("mode", "max")
    axes = range(x.dim() - 2)

    def windows(tensor, padding):
        sides = [f"pad_{side}{axis}" for axis in reversed(axes) for side in ("low", "high")]
        tensor = functional.pad(tensor, [int(case.number(s, 0)) for s in sides], value=padding)
        for axis in axes:
            window, stride = (int(case.number(f"{name}{axis}", 1)) for name in ("window", "stride"))
            tensor = tensor.unfold(axis + 2, window, stride)
        return tensor.flatten(x.dim())

    if mode != "max":
        y = windows(x, 0).sum(-1) / windows(torch.ones_like(x), float(mode != "mean")).sum(-1)
    elif "pass" in case.flags:
        y = windows(x, 0).gather(-1, case.tensor("indices").long()[..., None])[..., 0]
    else:
        y, indices = windows(x, -torch.inf).max(-1)
        return {"y": y, "indices": indices.double()}
    return {"y": y, "x": torch.autograd.grad(y, x, case.tensor("y"))[0]}


def batch_norm(case):
    x, which = case.tensor("x"), case.flags.get("pass")
    ones = torch.ones(x.shape[1], dtype=x.dtype)
    weight, epsilon = case.tensor("weight", ones), case.number("epsilon", 1e-5)
    running = {
        name: case.tensor(name, ones.clone()) for name in ("running_mean", "running_variance")
    }
    bias, momentum = case.tensor("bias", 0 * ones), case.number("momentum", 0)
    y, mean, scale = torch.native_batch_norm(
        x, weight, bias, *running.values(), which != "infer", momentum, epsilon
    )
    if which != "bwd":
        if which is None and x.numel() == len(ones):  # one element has no unbiased variance
            running["running_variance"] = (1 - momentum) * case.tensor("running_variance", ones)
        return {"y": y, "saved_mean": mean, "saved_scale": scale, **running}
    saved = case.tensor("saved_mean", mean), case.tensor("saved_scale", scale)
    gradients = torch.ops.aten.native_batch_norm_backward(
        case.tensor("dy"), x, weight, None, None, *saved, True, epsilon, [True] * 3
    )
    return dict(zip(("dx", "dweight", "dbias"), gradients, strict=True))


def topk(case):
    k, descending = case.tensor("values").shape[-1], "smallest" not in case.flags
    values, indices = case.tensor("x").sort(descending=descending, stable=True)
    indices = indices.double() + case.number("first_index", 0)
    return {"values": values[..., :k], "indices": indices[..., :k]}


ANSWERS = {f.__name__: f for f in (elementwise, group_norm, matmul, softmax, attention, topk)}
ANSWERS |= {f.__name__: f for f in (activate, pooling, batch_norm)}


@pytest.fixture(scope="module")
def cases(build):
    command = [build / "tests/print_reference", "--operators"]
    printed = subprocess.run(command, capture_output=True, check=True)
    return [Case(line) for line in printed.stdout.splitlines()]


def cases_of(cases, *operators):
    chosen = [case for case in cases if case.operator in operators]
    assert len(chosen) >= 10
    return chosen


def test_every_operator_is_covered_and_its_line_is_a_command(cases, build):
    lines = {case.operator: case.record["line"] for case in cases}
    assert set(lines) == {*ANSWERS, "knn", "kmeans"}
    for line in lines.values():
        command = [build / "anywave", *line.split(), "--device", "cpu", "-i", "1", "--json"]
        assert json.loads(subprocess.check_output(command))["verified"], line


def farness(case, queries, base):
    """Each pair's distance, negated where a greater one is nearer; and that sign."""
    a, b, metric = case.tensor(queries), case.tensor(base), case.flags.get("metric", "l2")
    if metric == "l2":
        return (a[:, None] - b).square().sum(-1), 1
    if metric == "cosine":
        a, b = functional.normalize(a), functional.normalize(b)
    return -a @ b.T, -1


def assert_near_in_f32(case, actual, wanted, every):
    """Search is defined in f32, so rounding scales with the largest of `every` distance."""
    slack = 2**-20 * float(every.abs().max())
    torch.testing.assert_close(actual, wanted, rtol=0, atol=slack, msg=case.record["line"])


def test_the_reference_of_search_finds_the_nearest(cases):
    for case in cases_of(cases, "knn"):
        far, sign = farness(case, "queries", "base")
        labels = case.tensor("labels", torch.arange(far.shape[1])).long()
        allowed = labels >= 0
        if "filter" in case.record:
            bits = (case.tensor("filter").long()[:, None] >> torch.arange(8) & 1).flatten()
            allowed &= torch.isin(labels, bits.nonzero())
        far, labels = far[:, allowed], labels[allowed] + int(case.number("first_id", 0))
        distances, ids = case.tensor("answer distances"), case.tensor("answer ids")
        found = min(ids.shape[1], len(labels))
        assert (ids[:, found:] == -1).all()
        if found:
            wanted = far.sort().values[:, :found]
            assert_near_in_f32(case, sign * distances[:, :found], wanted, far)
            named = ids[:, :found, None] == labels
            misses = (far[:, None] - wanted[..., None]).abs().where(named, torch.inf).amin(-1)
            assert_near_in_f32(case, misses, 0 * misses, far)


def test_the_reference_of_kmeans_assigns_and_averages(cases):
    for case in cases_of(cases, "kmeans"):
        far, sign = farness(case, "points", "centroids")
        owners = case.tensor("answer assignments").long()
        assert_near_in_f32(case, far.gather(1, owners[:, None])[:, 0], far.amin(1), far)
        assert_near_in_f32(case, sign * case.tensor("answer distances"), far.amin(1), far)
        centroids = case.tensor("centroids")
        counts = owners.bincount(minlength=len(centroids)).double()
        sums = torch.zeros_like(centroids).index_add(0, owners, case.tensor("points"))
        means = sums / counts[:, None] if sign == 1 else functional.normalize(sums)
        assert torch.equal(case.tensor("answer counts"), counts)
        wanted = means.where(counts[:, None] > 0, centroids)
        torch.testing.assert_close(case.tensor("answer means"), wanted, rtol=1e-9, atol=1e-9)


def test_references_agree_with_pytorch(cases):
    seen = Counter()
    for case in cases_of(cases, *ANSWERS):
        line, answer = case.record["line"], ANSWERS[case.operator](case)
        for name in (name for name in case.record if name.startswith("answer")):
            wanted = answer if name == "answer" else answer[name.removeprefix("answer ")]
            torch.testing.assert_close(case.tensor(name), wanted, rtol=1e-9, atol=1e-9, msg=line)
        seen.update(set(line.split()))
    features = """--addend --factor --shift clamp tanh measure apply --weight --residual --beta
        --total relu leaky_relu silu gelu"""
    assert [feature for feature in [*ANSWERS, *features.split()] if seen[feature] < 3] == []
