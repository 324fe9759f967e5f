"""Recall against speed for the IVF indexes, beside exact search and, on the CPU, beside Faiss."""

import argparse
import importlib
import json
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import anywave

Record = dict[str, Any]
Vectors = NDArray[np.float32]

K = 10
GOAL = 0.9  # of recall@10
LATENT_DIMENSIONS = 12


def synthetic(count: int, seed: int) -> Vectors:
    """128 dimensions that bend around a few, with a little noise."""
    mixing = np.random.default_rng(0).standard_normal((LATENT_DIMENSIONS, 128), np.float32)
    random = np.random.default_rng(seed)
    vectors = random.standard_normal((count, LATENT_DIMENSIONS), np.float32) @ (0.3 * mixing)
    np.tanh(vectors, out=vectors)
    vectors += 0.1 * random.random(vectors.shape, np.float32)
    return vectors


def load(options: argparse.Namespace) -> list[Vectors]:
    """The base, the vectors to train on, and the queries."""
    if not options.sift:
        counts = options.rows, min(options.rows, 160_000), options.queries
        return [synthetic(count, seed) for seed, count in enumerate(counts, 1)]
    files = [options.sift / f"sift_{name}.fvecs" for name in ("base", "learn", "query")]
    return [np.fromfile(file, np.float32).reshape(-1, 129)[:, 1:].copy() for file in files]


def on_host(tensor: Any) -> NDArray[Any]:
    return np.asarray(tensor.cpu() if hasattr(tensor, "cpu") else tensor)


def median_ms(search: Callable[[], Any], seconds: float) -> tuple[float, NDArray[Any]]:
    """By the wall clock, of at least three calls after one to warm up. A search waits itself."""
    ids = search()[1]
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        search()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times), on_host(ids)


def contenders(options: argparse.Namespace, d: int, description: str) -> dict[str, Any]:
    indexes: dict[str, Any] = {}
    indexes["anywave"] = anywave.index_factory(d, description, device=options.device)
    if options.faiss:
        faiss = importlib.import_module("faiss")
        faiss.omp_set_num_threads(anywave.device("cpu").processors)
        plain = description.replace(f"PQ{options.parts}", f"PQ{options.parts}np")
        indexes["faiss"] = faiss.index_factory(d, plain)
    return indexes


def set_nprobe(index: Any, nprobe: int) -> None:
    if not isinstance(index, anywave.Index):
        index = importlib.import_module("faiss").extract_index_ivf(index)
    index.nprobe = nprobe


def measure(options: argparse.Namespace) -> Iterator[Record]:
    base, learn, queries = load(options)
    device = anywave.device(options.device)
    if device.id != "cpu":
        import torch  # noqa: PLC0415

        queries = torch.from_numpy(queries).to(device.id.replace("hip", "cuda"))  # type: ignore[assignment]
    common = {
        "device": f"{device.name}, {device.processors} threads"
        if device.id == "cpu"
        else device.name,
        "data": f"{'SIFT1M' if options.sift else 'synthetic'}, {len(base):,} x {base.shape[1]}",
        "queries": len(queries),
    }
    flat = anywave.index_factory(base.shape[1], "Flat", device=device.id)
    flat.add(base)
    ms, truth = median_ms(partial(flat.search, queries, K), options.seconds)
    yield {**common, "library": "anywave", "index": "Flat", "nprobe": 0, "recall": 1, "ms": ms}
    del flat

    lists = f"IVF{options.lists}"
    for description in options.types or (f"{lists},Flat", f"{lists},PQ{options.parts},RFlat"):
        for library, index in contenders(options, base.shape[1], description).items():
            start = time.perf_counter()
            index.train(learn)
            trained = time.perf_counter()
            index.add(base)
            build = {"train_s": trained - start, "add_s": time.perf_counter() - trained}
            if "RFlat" in description:
                index.k_factor = options.k_factor
            for nprobe in options.nprobe:
                set_nprobe(index, nprobe)
                ms, ids = median_ms(partial(index.search, queries, K), options.seconds)
                recall = float((ids[:, :, None] == truth[:, None]).any(1).mean())
                point = {"library": library, "index": description, "nprobe": nprobe}
                yield {**common, **point, "recall": recall, "ms": ms, **build}


def plot(files: list[Path], output: Path) -> None:
    """A panel for each file of records."""
    import matplotlib.pyplot as plt  # noqa: PLC0415

    figure, panels = plt.subplots(
        1, len(files), figsize=(5.5 * len(files), 4), squeeze=False, layout="constrained"
    )
    for file, panel in zip(files, panels[0], strict=True):
        records = [json.loads(line) for line in file.read_text().splitlines()]
        types = list(dict.fromkeys(record["index"] for record in records))
        for library, index in dict.fromkeys((r["library"], r["index"]) for r in records):
            points = [r for r in records if (r["library"], r["index"]) == (library, index)]
            panel.plot(
                [point["recall"] for point in points],
                [1e3 * point["queries"] / point["ms"] for point in points],
                "o-" if library == "anywave" else "x--",
                color=f"C{types.index(index)}",
                label=f"{library} {index}",
            )
        panel.axvline(GOAL, color="grey", linewidth=0.5)
        panel.set(xlabel=f"recall@{K}", ylabel="queries a second", yscale="log")
        panel.set_title(f"{records[0]['device']}\n{records[0]['data']}", fontsize=10)
        panel.grid(which="both", axis="y", alpha=0.2)
        panel.legend(fontsize=8)
    figure.savefig(output, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", help="in place of IVF-Flat and re-ranked IVF-PQ")
    parser.add_argument("--device")
    parser.add_argument("--faiss", action="store_true", help="also faiss-cpu, with as many threads")
    parser.add_argument("--sift", type=Path, help="SIFT1M's folder; the default data is synthetic")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=10_000)
    parser.add_argument("--lists", type=int, default=4096)
    parser.add_argument("--parts", type=int, default=64)
    parser.add_argument("--k-factor", type=float, default=2)
    parser.add_argument("--nprobe", type=int, nargs="+", default=[4, 8, 16, 24, 32, 64, 128])
    parser.add_argument("--seconds", type=float, default=0.2, help="to time each point for")
    parser.add_argument("--plot", type=Path, nargs="+", help="only draw these earlier results")
    parser.add_argument("-o", type=Path, default=Path("build/indexes"), help="for .jsonl and .png")
    options = parser.parse_args()
    results = options.o.with_suffix(".jsonl")
    if not options.plot:
        with results.open("w", buffering=1) as file:
            for number, r in enumerate(measure(options)):
                print(json.dumps(r), file=file)
                if not number:
                    print(f"{r['device']}; {r['data']}; {r['queries']:,} queries, k = {K}")
                print(
                    f"{r['library']:8}{r['index']:20} nprobe {r['nprobe']:<4} recall "
                    f"{r['recall']:.4f} {r['ms']:9.2f} ms {r['queries'] / r['ms']:9.1f}k queries/s",
                    flush=True,
                )
    plot(options.plot or [results], options.o.with_suffix(".png"))


if __name__ == "__main__":
    main()
