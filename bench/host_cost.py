"""The host's time for one small call, with and without anywave.torch. Takes a device's name."""

import json
import statistics
import sys
import time
from functools import partial

import torch
from torch.nn import functional

import anywave.torch
from timing import Work

CALLS, ROUNDS = 100, 15


def calls(device: str) -> dict[str, Work]:
    dtype = torch.float32 if device == "cpu" else torch.float16
    new = partial(torch.randn, device=device, dtype=dtype)
    channels, side = (8, 4) if device == "cpu" else (64, 16)
    found: dict[str, Work] = {}
    for name, layout in ("first", torch.contiguous_format), ("last", torch.channels_last):
        x = new(1, channels, side, side).contiguous(memory_format=layout)
        w = new(channels, channels, 3, 3).contiguous(memory_format=layout)
        window = [1, 1], [1, 1], [1, 1], False, [0, 0], 1
        found[f"3x3, channels {name}"] = partial(functional.conv2d, x, w, padding=1)
        found[f"3x3 with a bias, channels {name}"] = partial(
            functional.conv2d, x, w, new(channels), padding=1
        )
        found[f"both its gradients, channels {name}"] = partial(
            torch.ops.aten.convolution_backward.default, x, x, w, None, *window, [True, True, False]
        )
    found["top 8 of 1,024"] = partial(torch.topk, new(4, 1024), 8)
    return found


def microseconds(work: Work, device: str) -> float:
    """A round is too short to fill a GPU's queue, so the host never waits."""
    rounds = []
    for _ in range(ROUNDS):
        if device != "cpu":
            torch.cuda.synchronize(device)
        start = time.perf_counter()
        for _ in range(CALLS):
            work()
        rounds.append(time.perf_counter() - start)
    return round(1e6 * statistics.median(rounds) / CALLS, 1)


def main(device: str) -> None:
    works = calls(device)
    # Before the first `enable`, so that PyTorch is as it was shipped.
    stock = {name: microseconds(work, device) for name, work in works.items()}
    for name, work in works.items():
        record = {"call": name, "stock": stock[name]}
        for column, on in ("ours", True), ("disabled", False):
            with anywave.torch.enabled(on):
                record[column] = microseconds(work, device)
        print(json.dumps(record), flush=True)
    print(json.dumps(anywave.torch.stats()))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "cuda" if torch.cuda.is_available() else "cpu")
