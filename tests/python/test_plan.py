"""Plans, packed weights, devices and settings."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from accuracy import assert_accurate, exact

import anywave


@pytest.fixture
def tensors(device):
    return [torch.randn(shape, device=device) for shape in [(2, 16, 12, 12), (32, 16, 3, 3), 32]]


def test_a_plan_serves_other_tensors_of_its_form(tensors):
    plan = anywave.conv.plan(*tensors, padding=1)
    x, w, bias = map(torch.randn_like, tensors)
    assert plan.source in ("heuristic", "system-db")
    assert_accurate(plan(x, w, bias), F.conv2d(*exact(x, w, bias), padding=1))
    assert torch.equal(plan(x, bias=bias, w=w), anywave.conv(x, w, bias, padding=1))


def test_a_plan_refuses_tensors_of_another_form(tensors):
    x, w, bias = tensors
    plan = anywave.conv.plan(x, w, bias)
    for other in (x[:1], x.double(), x.to(memory_format=torch.channels_last)):
        with pytest.raises(anywave.InvalidError, match=r"x is .* but the plan was made for"):
            plan(other, w, bias)
    with pytest.raises(anywave.InvalidError, match="out is"):
        plan(x, w, bias, out=x.new_empty(3))
    for wrong in ([x, w], [x, w, bias, bias]):
        with pytest.raises(TypeError, match="x, w, bias"):
            plan(*wrong)


def test_packed_weights_are_a_copy_for_one_plan(tensors):
    x, w, bias = tensors
    plan = anywave.conv.plan(x, w, bias)
    expected, packed = plan(x, w, bias), plan.pack(w)
    w.zero_()
    assert torch.equal(plan(x, packed, bias), expected)
    with pytest.raises(anywave.InvalidError, match="another plan"):
        anywave.conv.plan(x, w, bias)(x, packed, bias)
    with pytest.raises(anywave.InvalidError, match="no weights"):
        anywave.conv_grad_weight.plan(expected, x, w.shape).pack(w)


def test_a_solver_can_be_forced_or_says_why_not(tensors):
    verdicts = {verdict.solver: verdict for verdict in anywave.conv.explain(*tensors)}
    assert {verdict.refusal is None for verdict in verdicts.values()} == {True, False}
    for name, verdict in verdicts.items():
        if verdict.refusal:
            with pytest.raises(anywave.Error, match=name):
                anywave.conv(*tensors, solver=name)
            continue
        plan = anywave.conv.plan(*tensors, solver=name, config=verdict.config)
        assert (plan.solver, plan.config, plan.source) == (name, verdict.config, "forced")
        assert_accurate(plan(*tensors), F.conv2d(*exact(*tensors)))


def test_no_workspace_is_needed(tensors):
    plan = anywave.conv.plan(*tensors, workspace_limit=0)
    assert plan.workspace == 0
    assert_accurate(plan(*tensors), F.conv2d(*exact(*tensors)))


def test_threads_share_a_plan(tensors):
    x, w, bias = tensors
    plan = anywave.conv.plan(x, w, bias)
    inputs = [torch.randn_like(x) for _ in range(16)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda each: plan(each, w, bias), inputs))
    assert all(torch.equal(y, plan(each, w, bias)) for y, each in zip(results, inputs, strict=True))


def test_settings_reach_plans_and_can_be_withdrawn():
    before = anywave.settings()
    anywave.configure(workspace_limit=0)
    try:
        assert anywave.settings()["workspace_limit"] == "0"
        assert anywave.conv.plan(torch.ones(1, 64, 32, 32), torch.ones(64, 64, 3, 3)).workspace == 0
    finally:
        anywave.configure(workspace_limit=None)
    assert anywave.settings() == before
    with pytest.raises(anywave.InvalidError, match="find_mode"):
        anywave.configure(find_mode="slow")


def test_devices():
    assert anywave.devices()[0] == anywave.device("cpu")
    assert anywave.device() in anywave.devices()
    with pytest.raises(anywave.NoDeviceError):
        anywave.device("cuda:99")


def test_functions_pickle_by_name():
    assert pickle.loads(pickle.dumps(anywave.conv)) is anywave.conv
