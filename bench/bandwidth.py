"""Checks and times activations, pooling and batch norm on a GPU, as shares of its copy bandwidth.

A share counts each element of each tensor once. Batch norm must read its inputs twice, since it
needs their sums first; the share in brackets counts that.
"""

import argparse
import itertools
import json
import math
import subprocess
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Shape = Sequence[int]
BYTES = {"f32": 4, "f16": 2, "bf16": 2}
VECTORS = {
    "fwd": "weight bias running_mean running_variance saved_mean saved_scale",
    "infer": "weight bias running_mean running_variance",
    "bwd": "weight saved_mean saved_scale dweight dbias",
}


class Case(NamedTuple):
    name: str
    line: str
    once: float  # bytes
    moved: float


def tensor(dtype: str, shape: Shape, layout: str) -> str:
    return f"{dtype}:{'x'.join(map(str, shape))}{':last' * (layout == 'last')}"


def activations(dtype: str) -> Iterator[Case]:
    shape = (128, 256, 56, 56)
    x, size = tensor(dtype, shape, "first"), math.prod(shape) * BYTES[dtype]
    for curve in ("relu", "tanh", "softplus", "power", "gelu"):
        line = f"activate --curve {curve} --a 1 --b 0.5 --g 1.5 --x {x}"
        yield Case(f"{curve} fwd", f"{line} --y {x}", 2 * size, 2 * size)
        yield Case(f"{curve} bwd", f"{line} --pass bwd --dy {x} --dx {x}", 3 * size, 3 * size)


def poolings(dtype: str, layout: str) -> Iterator[Case]:
    image, features = (128, 64, 112, 112), (1024, 2048, 7, 7)
    for mode, shape, window, stride, pad in (
        ("max", image, 2, 2, 0),
        ("max", image, 3, 2, 1),
        ("padded_mean", image, 2, 2, 0),
        ("max", image, 3, 1, 1),
        ("mean", image, 3, 1, 1),
        ("mean", features, 7, 1, 0),
    ):
        out = (*shape[:2], *((size + 2 * pad - window) // stride + 1 for size in shape[2:]))
        line = f"pooling --mode {mode} --x {tensor(dtype, shape, layout)}"
        line += f" --y {tensor(dtype, out, layout)} --indices {tensor('int8', out, layout)}"
        for i in range(2):
            line += f" --window{i} {window} --stride{i} {stride}"
            line += f" --pad_low{i} {pad} --pad_high{i} {pad}"
        size = math.prod(shape) * BYTES[dtype] + math.prod(out) * (BYTES[dtype] + (mode == "max"))
        for which in ("fwd", "bwd"):
            name = f"{mode} {window}x{window}/{stride} {which}"
            yield Case(name, f"{line} --pass {which}", size, size)


def batch_norms(dtype: str, layout: str) -> Iterator[Case]:
    for shape in ((128, 256, 56, 56), (512, 1024, 14, 14)):
        x, size = tensor(dtype, shape, layout), math.prod(shape) * BYTES[dtype]
        for which, once, moved in (("fwd", 2, 3), ("infer", 2, 2), ("bwd", 3, 5)):
            line = f"batch_norm --pass {which} --momentum 0.125 --x {x} --y {x} --dy {x} --dx {x}"
            line += "".join(f" --{name} f32:{shape[1]}" for name in VECTORS[which].split())
            yield Case(f"norm {shape[2]}x{shape[3]} {which}", line, once * size, moved * size)


def copy_bandwidth() -> float:
    """Bytes read and written in a second, by PyTorch's copy of 1 GiB."""
    import torch  # noqa: PLC0415

    from timing import GpuClock  # noqa: PLC0415

    source = torch.randn(2**28, device="cuda")
    target = torch.empty_like(source)
    seconds = GpuClock(0.1).medians({"copy": lambda: target.copy_(source)})["copy"]
    print(f"{torch.cuda.get_device_name()} copies at {2 * source.nbytes / seconds / 1e9:.0f} GB/s")
    return 2 * int(source.nbytes) / seconds


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="build/anywave")
    parser.add_argument("--dtypes", nargs="+", choices=BYTES, default=["f32", "f16"])
    parser.add_argument("--lines", action="store_true", help="only print the problems")
    args = parser.parse_args(arguments)
    cases = [
        (f"{dtype} {layout}", case)
        for dtype, layout in itertools.product(args.dtypes, ("first", "last"))
        for case in itertools.chain(
            activations(dtype) if layout == "first" else (),
            poolings(dtype, layout),
            batch_norms(dtype, layout),
        )
    ]
    lines = "".join(f"{case.line} -i 7\n" for _, case in cases)
    if args.lines:
        print(lines, end="")
        return
    copy = copy_bandwidth()
    command = [args.command, "bench", "-", "--json"]
    printed = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=True)
    results = [result for result in map(json.loads, printed.stdout.splitlines()) if "ms" in result]
    rows: dict[str, list[str]] = {}
    for (column, case), result in zip(cases, results, strict=True):
        once, moved = (size / result["ms"] * 1e3 / copy for size in (case.once, case.moved))
        cell = f"{column} {once:.0%}" + (f" ({moved:.0%})" if moved != once else "")
        rows.setdefault(case.name, []).append(f"{cell:22}")
    for name, cells in rows.items():
        print(f"{name:24}", *cells)


if __name__ == "__main__":
    main()
