"""Decodes with AutoencoderKL beside diffusers, and shows where the time goes.

The decoder has Stable Diffusion's widths, and random weights unless --model names trained ones.
Times are the wall's, from the call to the device's finishing. The exit status is 1 if our picture
is less accurate than promised.
"""

import argparse
import copy
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKL
from safetensors.torch import save_file

import anywave

DECIBELS = {"float32": 80, "float16": 55, "bfloat16": 40}
PEERS = ("eager", "channels-last", "compiled")
MIB = 1 << 20

Decode = Callable[[torch.Tensor], Any]


def parse_arguments() -> argparse.Namespace:
    gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if gpu else "cpu")
    parser.add_argument("--size", type=int, help="of the picture [1024; 512 on the CPU]")
    parser.add_argument("--dtypes", nargs="+", choices=DECIBELS, help="[16-bit; f32 on the CPU]")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--model", help="a name or a folder, for AutoencoderKL.from_pretrained")
    parser.add_argument("--memory-limit", help="also time this, such as 1.5G")
    parser.add_argument("--rounds", type=int, help="[11; 3 on the CPU]")
    parser.add_argument("--no-layers", action="store_true")
    options = parser.parse_args()
    cpu = options.device == "cpu"
    options.size = options.size or (512 if cpu else 1024)
    options.dtypes = options.dtypes or (["float32"] if cpu else ["float16", "bfloat16"])
    options.rounds = options.rounds or (3 if cpu else 11)
    return options


def load_model(name: str | None) -> Any:
    kind: Any = AutoencoderKL
    if name:
        return kind.from_pretrained(name)
    return kind(
        block_out_channels=(128, 256, 512, 512),
        down_block_types=["DownEncoderBlock2D"] * 4,
        up_block_types=["UpDecoderBlock2D"] * 4,
        layers_per_block=2,
    )


def now(device: torch.device) -> float:
    """In milliseconds, once the device is idle."""
    if device.type != "cpu":
        torch.cuda.synchronize(device)
    return 1e3 * time.perf_counter()


def milliseconds(decode: Decode, z: torch.Tensor) -> float:
    start = now(z.device)
    decode(z)
    return now(z.device) - start


def steady(decode: Decode, z: torch.Tensor, rounds: int) -> float:
    """Back to back, as in a batch, so that a card runs at the clock that it can hold."""
    return statistics.median(milliseconds(decode, z) for _ in range(rounds))


def psnr(image: torch.Tensor, expected: torch.Tensor) -> float:
    return float(10 * torch.log10(4 / (image.float() - expected).square().mean()))


def copy_of(model: Any, dtype: torch.dtype) -> Any:
    """By way of PyTorch, since diffusers warns of every change of type."""
    return torch.nn.Module.to(copy.deepcopy(model), dtype)


def peer_of(model: Any, peer: str, dtype: torch.dtype) -> Decode:
    layout = torch.contiguous_format if peer == "eager" else torch.channels_last
    own = copy_of(model, dtype).to(memory_format=layout)
    own.encoder = None

    def decode(z: torch.Tensor) -> Any:
        return own.decode(z.contiguous(memory_format=layout), return_dict=False)[0]

    return torch.compile(decode, dynamic=False) if peer == "compiled" else decode


def compare(
    ours: dict[str, anywave.Vae],
    model: Any,
    z: torch.Tensor,
    expected: torch.Tensor,
    options: argparse.Namespace,
) -> bool:
    """Prints a row for each contender, and says whether ours are accurate."""
    print("\n| decoder | ms | over ours | MiB | dB |\n|---|---|---|---|---|")
    accurate, our_time = True, 0.0
    for name in *ours, *options.peers:
        counts = name not in ours and z.is_cuda
        before = torch.cuda.memory_allocated(z.device) if counts else 0
        decode = ours[name].decode if name in ours else peer_of(model, name, z.dtype)
        decibels = psnr(decode(z), expected)
        if counts:
            torch.cuda.reset_peak_memory_stats(z.device)
        taken = steady(decode, z, options.rounds)
        our_time = our_time or taken
        peak = torch.cuda.max_memory_allocated(z.device) - before if counts else 0
        memory = ours[name].device_bytes if name in ours else peak
        row = f"{taken:.1f} | {taken / our_time:.2f} | {memory // MIB or ''} | {decibels:.1f}"
        print(f"| {name} | {row} |", flush=True)
        accurate &= name not in ours or decibels >= DECIBELS[ours[name].dtype]
        del decode
    return accurate


def show_new_sizes(vae: anywave.Vae, z: torch.Tensor) -> None:
    print("\n| new size | first ms | steady ms | ratio |\n|---|---|---|---|")
    side = z.shape[-1]
    for height, width in (side * 19 // 16, side * 13 // 16), (side + 1, side - 3), (side + 16,) * 2:
        fresh = z.new_empty(1, z.shape[1], height, width).normal_()
        first, later = milliseconds(vae.decode, fresh), steady(vae.decode, fresh, 3)
        print(f"| {8 * width}x{8 * height} | {first:.1f} | {later:.1f} | {first / later:.2f} |")


def eager_layers(model: Any, z: torch.Tensor) -> dict[str, float]:
    """The time from the end of one product to the end of the next, under the latter's name."""
    times: dict[str, float] = {}
    latest = 0.0

    def mark(name: str, *_: object) -> None:
        nonlocal latest
        times[name], latest = now(z.device) - latest, now(z.device)

    own = copy_of(model, z.dtype)
    for name, module in own.named_modules():
        if name.endswith(".to_out.0"):
            module.register_forward_pre_hook(partial(mark, name.removesuffix(".to_out.0")))
        if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
            module.register_forward_hook(partial(mark, name))
    latest = now(z.device)
    own.decode(z)
    return times


def show_layers(vae: anywave.Vae, model: Any, z: torch.Tensor) -> None:
    """A norm counts towards the layer after it, on both sides."""
    steps: list[anywave.VaeStep] = []
    vae.decode(z)
    vae.decode(z, observer=steps.append)
    theirs = defaultdict(float, eager_layers(model, z))
    print("\n| layer | solver | ms | TFLOP/s | eager ms |\n|---|---|---|---|---|")
    taken = 0.0
    for step in steps:
        taken += step.milliseconds
        if not step.line.startswith("group_norm"):
            row = f"{taken:.3f} | {step.operations / taken / 1e9:.2f} | {theirs[step.layer]:.3f}"
            print(f"| {step.layer.removeprefix('decoder.')} | {step.solver} | {row} |")
            taken = 0


def main() -> int:
    options = parse_arguments()
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    model, accurate = load_model(options.model), True
    device = options.device.replace("cuda", "hip") if torch.version.hip else options.device
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vae.safetensors")
        save_file(model.state_dict(), path)
        model.to(options.device)
        shape = 1, model.config.latent_channels, options.size // 8, options.size // 8
        z = torch.randn(shape, device=options.device).bfloat16().float()  # exact in every type
        expected = model.decode(z).sample
        for dtype in options.dtypes:
            print(f"\n## {options.size}², {dtype}, {anywave.device(device).name}", end=", ")
            print(f"PyTorch {torch.__version__}, {options.model or 'random weights'}")
            open_vae = partial(anywave.Vae, path, device=device, dtype=dtype)
            ours, narrow = {"anywave": open_vae()}, z.to(getattr(torch, dtype))
            if options.memory_limit:
                ours[f"within {options.memory_limit}"] = open_vae(memory_limit=options.memory_limit)
            accurate &= compare(ours, model, narrow, expected, options)
            if not options.no_layers:
                show_layers(ours["anywave"], model, narrow)
            if z.is_cuda:
                show_new_sizes(ours["anywave"], narrow)
    return 0 if accurate else 1


if __name__ == "__main__":
    sys.exit(main())
