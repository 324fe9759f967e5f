"""torch.topk under anywave.torch."""

import pytest
import torch
from routing import layout, reasons, routed

import anywave.torch


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("dim", "k", "largest"), [(-1, 7, True), (0, 5, False), (1, 1, True)])
def test_any_axis_gives_a_stable_sort_in_pytorchs_layout(device, dtype, dim, k, largest):
    x = torch.randn(300, 5, 6).round(decimals=1).to(device, dtype).permute(1, 2, 0)
    x[0, 0, :2] = torch.tensor([torch.nan, torch.inf])
    with routed(topk=1):
        ours = x.topk(k, dim, largest)
    stock = x.topk(k, dim, largest)
    order = x.cpu().sort(dim=dim, descending=largest, stable=True).indices
    assert torch.equal(ours.indices.cpu(), order.narrow(dim, 0, k))
    torch.testing.assert_close(ours.values, stock.values, rtol=0, atol=0, equal_nan=True)
    assert [layout(result) for result in ours] == [layout(result) for result in stock]


def test_the_gradient_reaches_the_chosen(device):
    x = torch.tensor([3.0, 9, 1, 7], device=device, requires_grad=True)
    with routed(topk=1):
        x.topk(2, sorted=False).values.sum().backward()
    assert x.grad.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("x", "k"),
    [
        (torch.tensor([3, 9, 1]), 2),
        (torch.tensor([3.0, 9, 1]).double(), 2),
        (torch.tensor(4.0), 1),
        (torch.ones(3), 0),
        (torch.ones(0, 3), 2),
        (torch.arange(70000.0), 66000),
    ],
)
def test_what_is_not_handled_falls_back(device, x, k):
    ours, why = reasons(lambda: x.to(device).topk(k))
    assert why.startswith("topk: ")
    assert all(map(torch.equal, ours, x.to(device).topk(k)))


@pytest.mark.parametrize(("k", "dim"), [(4, 0), (-1, 0), (1, 1), (1, -2)])
def test_errors_stay_pytorchs(device, k, dim):
    x = torch.ones(3, device=device)
    with pytest.raises((RuntimeError, IndexError)) as stock:
        x.topk(k, dim)
    with anywave.torch.enabled(), pytest.raises(stock.type) as ours:
        x.topk(k, dim)
    assert str(ours.value) == str(stock.value)
