"""Times exact search and k-means beside PyTorch and, on the CPU, beside Faiss.

Search follows Faiss's SIFT1M protocol: after one search to warm up, all queries go in one call,
which is timed by the wall clock from host memory to host memory. On a GPU the device's own time
is given too. Every result is first checked against f64.
"""

import argparse
import importlib
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

import anywave
from timing import GpuClock, Work

Result = tuple[torch.Tensor, torch.Tensor]

WARM_UP_K = 123
CHECKED_QUERIES = 16
MATRIX_ELEMENTS = 1 << 30  # of PyTorch's distances at a time


class Data(NamedTuple):
    name: str
    base: torch.Tensor  # on the device
    queries: torch.Tensor  # on the host
    nearest: torch.Tensor | None  # from a truth file


def read_vecs(path: Path, dtype: type[np.generic]) -> torch.Tensor:
    words = np.fromfile(path, np.int32)
    return torch.from_numpy(words.reshape(-1, words[0] + 1)[:, 1:].copy().view(dtype))


def sift_like(count: int, dimension: int, device: str) -> torch.Tensor:
    """Whole numbers from 0 to 255 that bend around 12 dimensions, with SIFT's length of 512."""
    mixing = torch.randn(12, dimension, generator=torch.Generator().manual_seed(0)).to(device)
    vectors = torch.randn(count, 12, device=device) @ (0.3 * mixing)
    vectors = vectors.add_(torch.randn_like(vectors), alpha=0.2).relu_().add_(1e-3)
    return vectors.mul_(512 / vectors.norm(dim=1, keepdim=True)).round_().clamp_(max=255)


def gaussian(count: int, dimension: int, device: str) -> torch.Tensor:
    return torch.randn(count, dimension, device=device)


def duplicates(count: int, dimension: int, device: str) -> torch.Tensor:
    """The worst case: all vectors are equal, so screening drops none."""
    return torch.ones(count, dimension, device=device)


SYNTHETIC = {"sift-like": sift_like, "gaussian": gaussian, "duplicates": duplicates}


def load(options: argparse.Namespace, name: str) -> Data:
    if name in SYNTHETIC:
        make = partial(SYNTHETIC[name], dimension=options.dimension, device=options.device)
        return Data(f"synthetic ({name})", make(options.rows), make(options.queries).cpu(), None)
    folder = Path(name)
    base, queries = (read_vecs(folder / f"sift_{n}.fvecs", np.float32) for n in ("base", "query"))
    truth = read_vecs(folder / "sift_groundtruth.ivecs", np.int32)
    return Data("SIFT1M", base.to(options.device), queries, truth[:, 0])


def torch_search(base: torch.Tensor, norms: torch.Tensor, queries: torch.Tensor, k: int) -> Result:
    """Its distances lack the query's own square, which changes no order."""
    found = [
        torch.addmm(norms, some, base.T, alpha=-2).topk(k, largest=False)
        for some in queries.split(max(MATRIX_ELEMENTS // len(base) // (8 if base.is_cpu else 1), 1))
    ]
    return torch.cat([f.values for f in found]), torch.cat([f.indices for f in found])


def check(data: Data, exact: torch.Tensor, result: Result) -> None:
    """`exact` holds every distance of the checked queries."""
    distances, ids = (r[:: checked_step(data)].to(exact.device) for r in result)
    wanted = exact.topk(ids.shape[1], largest=False).values
    if not (
        torch.allclose(distances.double(), wanted, rtol=1e-5, atol=0)
        and torch.allclose(exact.gather(1, ids), wanted, rtol=1e-5, atol=0)
    ):
        raise SystemExit(f"wrong result with k = {ids.shape[1]}")


def checked_step(data: Data) -> int:
    return max(len(data.queries) // CHECKED_QUERIES, 1)


def wall_seconds(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The median time, and the result."""
    times, result = [], None
    for _ in range(repeats):
        time.sleep(0.01)  # lets the other side's threads stop spinning
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def through_host(search: Callable[[torch.Tensor, int], Result], data: Data, k: int) -> Result:
    """A GPU's results come back into pinned memory."""
    distances, ids = search(data.queries.to(data.base.device), k)
    if data.base.is_cuda:
        distances, ids = (result.to("cpu", non_blocking=True) for result in (distances, ids))
        torch.cuda.synchronize()
    return distances, ids


def contenders(data: Data, peers: list[str]) -> dict[str, Callable[[torch.Tensor, int], Result]]:
    searches: dict[str, Callable[[torch.Tensor, int], Result]] = {}
    searches["anywave"] = partial(anywave.knn, data.base)
    if "torch" in peers:
        searches["torch"] = partial(torch_search, data.base, data.base.square().sum(1))
    if "faiss" in peers:
        index = open_faiss().IndexFlatL2(data.base.shape[1])
        index.add(data.base.numpy())

        def search(queries: torch.Tensor, k: int) -> Result:
            distances, ids = index.search(queries.numpy(), k)
            return torch.from_numpy(distances), torch.from_numpy(ids)

        searches["faiss"] = search
    return searches


def open_faiss() -> Any:
    faiss = importlib.import_module("faiss")
    faiss.omp_set_num_threads(anywave.device("cpu").processors)
    return faiss


def time_search(data: Data, options: argparse.Namespace) -> None:
    base, queries = data.base, data.queries.to(data.base.device)
    exact = torch.cat(
        [
            torch.cdist(queries[:: checked_step(data)].double(), part.double()).square_()
            for part in base.split(1 << 16)
        ],
        1,
    )
    operations = 2.0 * base.numel() * len(queries)
    searches = contenders(data, options.peers)
    if options.config:
        solver, _, config = options.config.partition(":")
        searches["anywave"] = partial(anywave.knn, base, solver=solver, config=config)
    for search in searches.values():
        search(queries[: len(queries) // 8 + 1], WARM_UP_K)
    for k in options.k:
        line, times, nearest = f"  k={k:<5}", {}, data.nearest
        for name, search in searches.items():
            work = partial(through_host, search, data, k)
            if name == "anywave":
                check(data, exact, work())
            times[name], (_, ids) = wall_seconds(work, options.repeats)
            nearest = ids[:, 0] if nearest is None else nearest
            recall = (ids[:, 0] == nearest).double().mean()
            line += f" {name} {times[name] * 1e3:8.2f} ms, R@1 {recall:.4f}"
            line += " |" if name == "anywave" else f", ratio {times[name] / times['anywave']:.2f} |"
        if base.is_cuda:
            timed: dict[str, Work] = {
                name: partial(search, queries, k) for name, search in searches.items()
            }
            times = GpuClock(0).medians(timed)
            line += " on the device:" + "".join(f" {n} {s * 1e3:.2f} ms" for n, s in times.items())
        rate = operations / times["anywave"] / 1e9
        line += f" {rate:,.0f} GFLOP/s"
        line += f", {rate / options.peak:.0%} of the peak" if options.peak else ""
        if not options.config:
            plan = anywave.knn.plan(base, queries, k)
            line += f", {plan.workspace / 2**20:.0f} MiB, {plan.solver}({plan.config})"
        print(line, flush=True)


def time_kmeans(data: Data, clusters: int, options: argparse.Namespace) -> None:
    """Both sides have Faiss's defaults. The error is the mean distance over all the points."""
    points = data.base.cpu()
    device = "cpu" if data.base.is_cpu else None
    anywave.kmeans(points[: 256 * clusters], clusters, iterations=1, device=device)
    trainers = {"anywave": lambda: anywave.kmeans(points, clusters, device=device)[0]}
    if "faiss" in options.peers:
        peer = open_faiss().Kmeans(points.shape[1], clusters, niter=25)
        trainers["faiss"] = lambda: (peer.train(points.numpy()), torch.tensor(peer.centroids))[1]
    line, times = f"  k-means, {clusters} clusters:", {}
    for name, train in trainers.items():
        times[name], centroids = wall_seconds(train, options.repeats)
        error = anywave.knn(centroids.to(data.base.device), data.base, 1)[0].double().mean()
        line += f" {name} {times[name] * 1e3:.1f} ms, error {error:.5g}"
        line += " |" if name == "anywave" else f", ratio {times[name] / times['anywave']:.2f}"
    print(line, flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    best = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument(
        "data",
        nargs="*",
        default=["sift-like", "gaussian"],
        help=f"a folder with SIFT1M's files, or synthetic data: {', '.join(SYNTHETIC)}",
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default=best, help="PyTorch's name")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of synthetic data")
    parser.add_argument("--queries", type=int, default=10_000)
    parser.add_argument("--dimension", type=int, default=128)
    parser.add_argument("-k", type=int, nargs="*", default=[2**i for i in range(11)])
    parser.add_argument("--clusters", type=int, nargs="*", default=[], help="time k-means too")
    parser.add_argument("--peers", nargs="*", choices=["torch", "faiss"], help="[all that apply]")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peak", type=float, help="GFLOP/s, as build/bench/fma_peak prints it")
    parser.add_argument("--config", metavar="SOLVER:CONFIG", help="in place of fast mode's choice")
    options = parser.parse_args(arguments)
    on_cpu = options.device == "cpu"
    if options.peers is None:
        options.peers = ["torch", "faiss"] if on_cpu else ["torch"]
    if "faiss" in options.peers and not on_cpu:
        parser.error("Faiss is a peer only on the CPU")
    cpu = anywave.device("cpu")
    torch.set_num_threads(cpu.processors)
    print(
        f"{cpu.name}, {cpu.processors} threads" if on_cpu else torch.cuda.get_device_name(), end=""
    )
    print(f"; torch {torch.__version__}", end="")
    print(f", faiss {open_faiss().__version__}" if "faiss" in options.peers else "")
    torch.manual_seed(0)
    for name in options.data:
        data = load(options, name)
        rows, dimension = data.base.shape
        print(f"{data.name}: {rows:,} x {dimension}, {len(data.queries):,} queries", flush=True)
        if options.k:
            time_search(data, options)
        for clusters in options.clusters:
            time_kmeans(data, clusters, options)


if __name__ == "__main__":
    main()
