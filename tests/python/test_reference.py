"""The fp64 reference that every solver is judged by, against PyTorch."""

import json
import subprocess
from collections import Counter

import torch
from torch.nn import functional

CONV = {3: functional.conv1d, 4: functional.conv2d, 5: functional.conv3d}
CONV_TRANSPOSE = {
    3: functional.conv_transpose1d,
    4: functional.conv_transpose2d,
    5: functional.conv_transpose3d,
}
MODES = ["constant", "reflect", "replicate", "circular"]
OUTPUTS = {"fwd": "y", "dgrad": "x", "wgrad": "w", "bgrad": "bias"}


def tensor(case, name):
    return torch.tensor(case[name]["values"], dtype=torch.float64).reshape(case[name]["shape"])


def pad(case, image):
    for axis, mode in enumerate(case["modes"]):
        amounts = [(0, 0)] * len(case["modes"])
        amounts[axis] = (case["low"][axis], case["high"][axis])
        image = functional.pad(image, [n for pair in reversed(amounts) for n in pair], MODES[mode])
    return image


def forward(case, x, w):
    options = {name: case[name] for name in ("stride", "dilation", "groups")}
    if case["flip"]:
        w = w.flip(list(range(2, w.dim())))
    if not case["transposed"]:
        return CONV[x.dim()](pad(case, x), w, **options)
    # PyTorch's has no uneven or copied padding, so take the adjoint of the padding by itself.
    padded = CONV_TRANSPOSE[x.dim()](x, w, output_padding=case["output_padding"], **options)
    y = tensor(case, "y").requires_grad_()
    return torch.autograd.grad(pad(case, y), y, padded, create_graph=True)[0]


def sums(case):
    dy = tensor(case, "y")
    if case["pass"] == "bgrad":
        return dy.sum([0, *range(2, dy.dim())])
    x, w = tensor(case, "x").requires_grad_(), tensor(case, "w").requires_grad_()
    y = forward(case, x, w)
    if case["pass"] == "fwd":
        return y
    return torch.autograd.grad(y, x if case["pass"] == "dgrad" else w, dy)[0]


def answer(case):
    out = case["alpha"] * sums(case) + case["beta"] * tensor(case, OUTPUTS[case["pass"]])
    if "bias" in case and case["pass"] != "bgrad":
        out = out + tensor(case, "bias").reshape(-1, *[1] * (out.dim() - 2))
    if "residual" in case:
        out = out + tensor(case, "residual")
    activations = [
        torch.clone,
        functional.relu,
        lambda v: functional.leaky_relu(v, case["slope"]),
        functional.silu,
        functional.gelu,
    ]
    return activations[case["activation"]](out)


def test_reference_agrees_with_pytorch(build):
    printed = subprocess.run([build / "tests/print_reference"], capture_output=True, check=True)
    seen = Counter()
    for line in printed.stdout.splitlines():
        case = json.loads(line)
        torch.testing.assert_close(
            tensor(case, "answer"), answer(case), rtol=1e-12, atol=1e-12, msg=case["line"]
        )
        seen.update({*case["line"].replace(",", " ").split(), case["pass"]})
    features = """fwd dgrad wgrad bgrad convint8 trans -X --fil_d --flip --pad_high reflect
        replicate circular --alpha --beta -b --dgrad_bias --residual relu leaky_relu silu gelu
        --in_strides --fil_strides --out_strides"""
    assert [feature for feature in features.split() if seen[feature] < 3] == []
