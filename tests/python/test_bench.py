"""The comparison with PyTorch."""

import json
import subprocess
import sys

import pytest
import torch

import layers
import random_layers
import report
from case import Case, WrongResultError

SUITE = """\
conv -n 2 -c 8 -H 9 -W 9 -k 8 -y 3 -x 3 -z same -F 0  # plain
conv -n 1 -c 4 --spatial_dim 1 -W 9 -k 6 -x 4 -v 2 -X 1 -m trans -g 2 -F 1  # transposed
conv -n 1 -c 4 -H 9 -W 9 -k 4 --flip 1 -F 1  # flipped
"""


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "small.txt").write_text(SUITE)
    return str(tmp_path / "small.txt")


def test_one_command_writes_figures_a_table_and_a_plot(build, suite, tmp_path):
    command = [sys.executable, build.parent / "bench/compare.py", suite, "--budget", "0.001"]
    subprocess.run([*command, "--prepacked", "-o", tmp_path / "out"], check=True)
    records = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    timed = [
        (r["layer"], r["pass"]) for r in records if r.get("layout") == "channels last" and "us" in r
    ]
    assert timed == [
        ("plain", "fwd"),
        ("plain", "dgrad"),
        ("plain", "wgrad"),
        ("transposed", "fwd"),
    ]
    assert "not a plain convolution: --flip" in (tmp_path / "out.md").read_text()
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("wrong", [0.001, torch.nan])
def test_one_wrong_element_fails_the_check(suite, wrong):
    case = Case(next(layers.read(suite, "plain")), "fp32", "last", "cpu")

    def plan(*_, out):
        out.copy_(case.peer())[1, 2, 3, 4] += wrong

    plan.solver = "planted"
    with pytest.raises(WrongResultError):
        case.check(plan, case.inputs, case.peer())


def test_the_summary_is_a_geometric_mean_with_its_worst_line():
    common = {"suite": "s", "type": "fp16", "layout": "channels last", "pass": "fwd", "floor_us": 1}
    records = [
        {**common, "layer": "won", "us": {"ours": 1, "peer": 8}},
        {**common, "layer": "lost", "us": {"ours": 4, "peer": 2}},
    ]
    assert "| 2 | 2.00 | 0.50 (lost, fwd) | 50% |" in report.summary(records)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_random_layers_are_valid_and_seeded(device, tmp_path):
    lines = list(random_layers.lines(200, 1, device))
    assert lines == list(random_layers.lines(200, 1, device))
    assert not set(lines) & set(random_layers.lines(200, 2, device))
    (tmp_path / "random.txt").write_text("\n".join(lines))
    assert len(list(layers.read(str(tmp_path / "random.txt"), ""))) == 200


def test_trunks_are_valid_and_even(tmp_path):
    lines = list(random_layers.lines(50, 1, "gpu", trunks=True))
    (tmp_path / "trunks.txt").write_text("\n".join(lines))
    assert len(list(layers.read(str(tmp_path / "trunks.txt"), ""))) == 50
    assert all(int(line.split()[line.split().index("-c") + 1]) % 16 == 0 for line in lines)
