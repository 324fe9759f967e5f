"""Times whole training steps with and without anywave.torch. docs/pytorch.md gives the method."""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import anywave
import anywave.torch
from networks import CLASSES, NETWORKS
from timing import Clock, Work

LAYOUTS = {"first": torch.contiguous_format, "last": torch.channels_last}
TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--networks", nargs="+", choices=list(NETWORKS), default=list(NETWORKS))
    add("--layouts", nargs="+", choices=list(LAYOUTS), default=list(LAYOUTS))
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    add("--type", choices=list(TYPES), help="for autocast (default: bf16 on a GPU, or else fp32)")
    add("--batch", type=int, help="default: 128 on a GPU, or else 16")
    add("--size", type=int, default=224, help="the side of an image")
    add("--rounds", type=int, default=9)
    # For the whole process, because PyTorch keeps its first choice for a layer.
    add("--search", action="store_true", help="give PyTorch, and not us, cudnn.benchmark")
    options = parser.parse_args(words)
    on_cpu = options.device == "cpu"
    options.type = options.type or ("fp32" if on_cpu else "bf16")
    options.batch = options.batch or (16 if on_cpu else 128)
    return options


class StepClock(Clock):
    """Wall time, so that the host's share of a step counts."""

    def __init__(self, device: str, rounds: int) -> None:
        super().__init__(budget=0)
        self.fewest_rounds = self.most_rounds = rounds
        self.device = device

    def _wait(self) -> None:
        if self.device != "cpu":
            torch.cuda.synchronize(self.device)

    def turn(self, work: Work, slowest: float) -> float:
        self._wait()
        start = time.perf_counter()
        work()
        self._wait()
        return time.perf_counter() - start


def training_step(
    network: str, layout: str, options: argparse.Namespace
) -> Callable[[bool], torch.Tensor]:
    """Forward, backward and SGD. The rate is 0, so that every contender sees the same weights."""
    with torch.device(options.device):
        model = NETWORKS[network]().to(memory_format=LAYOUTS[layout])
        images = torch.randn(options.batch, 3, options.size, options.size)
        labels = torch.randint(CLASSES, (options.batch,))
    images = images.contiguous(memory_format=LAYOUTS[layout])
    optimizer = torch.optim.SGD(model.parameters(), lr=0, momentum=0.9)

    def step(ours: bool) -> torch.Tensor:
        torch.manual_seed(0)  # for dropout
        torch.backends.cudnn.benchmark = options.search and not ours
        with anywave.torch.enabled(ours):
            optimizer.zero_grad()
            with torch.autocast(images.device.type, TYPES[options.type], options.type != "fp32"):
                loss = torch.nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
        return loss

    return step


def contest(network: str, layout: str, options: argparse.Namespace) -> dict[str, Any]:
    step = training_step(network, layout, options)
    anywave.torch.stats(reset=True)
    ours, stock = (step(which).item() for which in (True, False))
    if not abs(ours - stock) <= 0.01 * stock:
        raise RuntimeError(f"{network}: the loss is {ours} with anywave, but {stock} without")
    calls = anywave.torch.stats()
    clock = StepClock(options.device, options.rounds)
    seconds = clock.medians({"ours": partial(step, True), "stock": partial(step, False)})
    return {
        "network": network,
        "layout": layout,
        "ms": {name: round(1e3 * time, 2) for name, time in seconds.items()},
        "ratio": seconds["stock"] / seconds["ours"],
        "handled": calls["handled"],
        "fell_back": calls["reasons"],
    }


def main(words: list[str] | None = None) -> int:
    options = parse(words)
    machine = anywave.device(options.device.replace("cuda", "hip" if torch.version.hip else "cuda"))
    setup = {
        "machine": machine.name,
        "torch": torch.__version__,
        "threads": torch.get_num_threads(),
    }
    print(
        json.dumps(
            setup | {"type": options.type, "batch": options.batch, "search": options.search}
        ),
        flush=True,
    )
    with tempfile.TemporaryDirectory() as empty:
        anywave.configure(user_db_path=empty)
        for layout in options.layouts:
            ratios = []
            for network in options.networks:
                record = contest(network, layout, options)
                ratios.append(record["ratio"])
                print(json.dumps(record), flush=True)
            print(json.dumps({"layout": layout, "mean": statistics.geometric_mean(ratios)}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
