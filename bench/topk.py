"""Times anywave.topk beside torch.topk, and with --methods each of our solvers beside the others.

Every result is first checked. A ratio is PyTorch's time over ours.
"""

import argparse
import statistics
from collections.abc import Callable, Iterator
from functools import partial

import torch

import anywave
from timing import Clock, CpuClock, GpuClock, Work

Shape = tuple[int, int]

GPU_SHAPES = [(10_000, 128_000), (1_000, 1_000_000), (100_000, 4_096), (64, 152_064), (1, 10**8)]
CPU_SHAPES = [(500, 128_000), (50, 1_000_000), (10_000, 4_096), (64, 152_064), (1, 10**7)]

# Each changes random rows, in place, into an input that some method of selection is slow on.
HARD_INPUTS: dict[str, Callable[[torch.Tensor], object]] = {
    "rising": lambda x: x.copy_(x[0].sort().values),
    "falling": lambda x: x.copy_(x[0].sort(descending=True).values),
    "equal": lambda x: x.fill_(1),
    "masked": lambda x: x.fill_(-torch.inf)[:, ::4099].normal_(),
}


def check(x: torch.Tensor, k: int, result: tuple[torch.Tensor, torch.Tensor]) -> None:
    """All of it against x, and rows spread over the batch against PyTorch's values."""
    values, indices = result
    some = slice(None, None, max(len(x) // 16, 1))
    ties = values[:, 1:] == values[:, :-1]
    if not (
        torch.equal(values[some], torch.topk(x[some], k).values)
        and torch.equal(x.gather(1, indices), values)
        and bool((~ties | (indices[:, 1:] > indices[:, :-1])).all())
    ):
        raise SystemExit(f"wrong result for {list(x.shape)} with k = {k}")


def checked(x: torch.Tensor, k: int, plan: anywave.Plan) -> Work:
    check(x, k, plan(x))
    return partial(plan, x)


def compare(clock: Clock, x: torch.Tensor, ks: list[int]) -> Iterator[float]:
    """Prints a line for each k, and yields its ratio."""
    plans = {k: anywave.topk.plan(x, k) for k in ks}
    times = {
        k: clock.medians({"ours": checked(x, k, plan), "torch": partial(torch.topk, x, k)})
        for k, plan in plans.items()
    }
    for name, change in HARD_INPUTS.items():
        change(x)
        for k, plan in plans.items():
            times[k] |= clock.medians({name: checked(x, k, plan)})
    for k, seconds in times.items():
        ours, ratio = seconds["ours"], seconds["torch"] / seconds["ours"]
        hard = " ".join(f"{name} {seconds[name] / ours:.2f}" for name in HARD_INPUTS)
        print(
            f"{len(x):>7} x {x.shape[1]:<9} k={k:<5} {ours * 1e3:8.3f} ms"
            f"  torch {seconds['torch'] * 1e3:8.3f} ms  ratio {ratio:5.2f}"
            f"  {x.nbytes / ours / 1e9:5.0f} GB/s  {hard}  {plans[k].solver}({plans[k].config})",
            flush=True,
        )
        yield ratio


def compare_methods(clock: Clock, x: torch.Tensor, k: int) -> None:
    """Prints each configuration's time, with a star on the one that fast mode chooses."""
    chosen = anywave.topk.plan(x, k)
    offers = [offer for offer in anywave.topk.explain(x, k) if not offer.refusal]
    contenders = {}
    for offer in offers:
        if offer.milliseconds < 8 * min(other.milliseconds for other in offers):
            star = "*" * ((offer.solver, offer.config) == (chosen.solver, chosen.config))
            plan = anywave.topk.plan(x, k, solver=offer.solver, config=offer.config)
            name = f"{star}{offer.solver.rpartition('_')[2]}({offer.config})"
            contenders[name] = checked(x, k, plan)
    times = " ".join(f"{name} {s * 1e6:.0f}" for name, s in clock.medians(contenders).items())
    print(f"{len(x):>7} x {x.shape[1]:<9} k={k:<5} us: {times}", flush=True)


def shape_of(text: str) -> Shape:
    rows, columns = text.split("x")
    return int(rows), int(columns)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    best = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=best, help="PyTorch's name")
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"], default="float32")
    parser.add_argument("--shapes", type=shape_of, nargs="+", metavar="ROWSxCOLUMNS")
    parser.add_argument("-k", type=int, nargs="+", default=[10, 100, 1024, 2048])
    parser.add_argument("--methods", action="store_true", help="time every solver and its variants")
    parser.add_argument("--budget", type=float, default=0.5, help="seconds for each comparison")
    args = parser.parse_args(arguments)
    on_gpu = args.device == "cuda"
    clock = GpuClock(args.budget) if on_gpu else CpuClock(args.budget)
    print(f"{torch.cuda.get_device_name() if on_gpu else 'CPU'}, {args.dtype}, {torch.__version__}")
    torch.manual_seed(0)
    ratios: list[float] = []
    for shape in args.shapes or (GPU_SHAPES if on_gpu else CPU_SHAPES):
        x = torch.randn(shape, dtype=getattr(torch, args.dtype), device=args.device)
        ks = [k for k in args.k if k <= shape[1]]
        if args.methods:
            for k in ks:
                compare_methods(clock, x, k)
        else:
            ratios += compare(clock, x, ks)
    if ratios:
        print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")


if __name__ == "__main__":
    main()
