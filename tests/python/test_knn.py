import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import anywave

ROOT = Path(__file__).resolve().parents[2]


def read_vecs(path, dtype):
    raw = np.fromfile(path, np.uint8)
    width = 4 + raw[:4].view(np.int32)[0] * np.dtype(dtype).itemsize
    return raw.reshape(-1, width)[:, 4:].view(dtype)


@pytest.fixture(scope="module")
def sift(data):
    names = {"base.bvecs": np.uint8, "query.bvecs": np.uint8, "gt_dist.fvecs": np.float32}
    names["gt.ivecs"] = np.int32
    return [read_vecs(data / f"sift/photo_sift_{name}", dtype) for name, dtype in names.items()]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float16, torch.bfloat16])
def test_sift_equals_the_truth_file(sift, device, dtype):
    base, queries = (torch.tensor(v).to(device, dtype) for v in sift[:2])
    distances, ids = anywave.knn(base, queries, 100)
    assert np.array_equal(distances.cpu(), sift[2])
    assert np.array_equal(ids.cpu(), sift[3])


def test_sift_streamed_in_place_equals_the_truth_file(sift):
    heard = []
    distances, ids = anywave.knn_streamed(
        sift[0], sift[1], 100, memory_limit=2 << 20, progress=heard.append
    )
    assert np.array_equal(distances, sift[2])
    assert np.array_equal(ids, sift[3])
    assert len(heard) > 4
    assert heard[-1] == 1


@pytest.mark.parametrize("metric", ["l2", "ip", "cosine"])
def test_distances_agree_with_f64_and_not_on_the_batch(device, metric):
    base, queries = torch.randn(3000, 50) + 100 * (metric == "l2"), torch.randn(200, 50)
    queries += 100 * (metric == "l2")
    distances, ids = anywave.knn(base.to(device), queries.to(device), 9, metric)
    b, q = base.double(), queries.double()
    if metric == "cosine":
        b, q = (torch.nn.functional.normalize(v) for v in (b, q))
    exact = torch.cdist(q, b).square() if metric == "l2" else q @ b.T
    wanted = exact.topk(9, largest=metric != "l2").values
    torch.testing.assert_close(distances.cpu().double(), wanted, rtol=1e-6, atol=0)
    torch.testing.assert_close(exact.gather(1, ids.cpu()), wanted, rtol=1e-6, atol=0)
    alone = anywave.knn(base.to(device), queries[7:8].to(device), 9, metric)
    assert torch.equal(alone[0], distances[7:8])
    assert torch.equal(alone[1], ids[7:8])


def test_labels_and_a_filter():
    base = np.arange(10, dtype=np.float32)[:, None]
    allowed = np.packbits(np.isin(np.arange(200), [103, 107]), bitorder="little")
    distances, ids = anywave.knn(base, base[6:7], 3, labels=np.arange(100, 110), filter=allowed)
    assert ids.tolist() == [[107, 103, -1]]
    assert distances.tolist() == [[1, 9, np.finfo(np.float32).max]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 0}, "k is 0"),
        ({"k": anywave.TOPK_LIMIT + 1}, "from 1 to 65536"),
        ({"metric": "l1"}, "metric is 'l1'"),
        ({"query": np.zeros((2, 4), np.float32)}, "queries has shape"),
        ({"query": np.zeros(3, np.float32)}, r"\[vectors, dimension\]"),
        ({"base": np.zeros((5, 3))}, "base is f64"),
        ({"labels": np.zeros(4, np.int64)}, "labels has shape"),
        ({"filter": np.zeros(8, np.uint8)[::2]}, "filter must be dense"),
    ],
)
@pytest.mark.parametrize("search", [anywave.knn, anywave.knn_streamed])
def test_wrong_arguments_are_named(search, change, message):
    usual = {"base": np.zeros((5, 3), np.float32), "query": np.zeros((2, 3), np.float32), "k": 1}
    with pytest.raises(anywave.InvalidError, match=message):
        search(**usual | change)


def test_an_exception_in_progress_stops_the_work():
    with pytest.raises(ZeroDivisionError):
        anywave.kmeans(np.eye(4, dtype=np.float32), 2, progress=lambda done: done / 0)


def test_a_step_of_kmeans_gives_the_means(device):
    points, centroids = torch.randn(2000, 10), torch.randn(8, 10)
    centroids[5] = 100
    means, counts, assignments, distances = (
        result.cpu() for result in anywave.kmeans_step(points.to(device), centroids.to(device))
    )
    nearest = torch.cdist(points.double(), centroids.double()).min(1)
    assert torch.equal(assignments, nearest.indices)
    assert torch.equal(counts, assignments.bincount(minlength=8))
    torch.testing.assert_close(distances, nearest.values.square().float())
    for cluster in range(8):
        wanted = points[assignments == cluster].mean(0) if cluster != 5 else centroids[5]
        torch.testing.assert_close(means[cluster], wanted)


def test_kmeans_on_sift_is_as_good_as_faiss(sift):
    faiss = pytest.importorskip("faiss")
    points = sift[0][::3]
    peer = faiss.Kmeans(128, 64, niter=10)
    peer.train(points.astype(np.float32))
    centroids, error = anywave.kmeans(points, 64, iterations=10)
    ours, theirs = (anywave.knn(c, points, 1)[0].mean() for c in (centroids, peer.centroids))
    assert ours <= error
    assert ours < 1.01 * theirs


def test_the_benchmark_reads_the_files_of_sift1m(tmp_path):
    base = np.random.default_rng(0).integers(0, 256, (300, 16)).astype(np.float32)
    files = {"base.fvecs": base, "query.fvecs": base[:20] + 1}
    files["groundtruth.ivecs"] = np.arange(20, dtype=np.int32)[:, None]
    for name, rows in files.items():
        np.insert(rows.view(np.int32), 0, rows.shape[1], 1).tofile(tmp_path / f"sift_{name}")
    flags = ["--rows=300", "--queries=20", "-k", "4", "--clusters", "4", "--peers", "torch"]
    output = subprocess.run(
        [sys.executable, ROOT / "bench/search.py", tmp_path, "sift-like", *flags],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert "SIFT1M: 300 x 16" in output
    assert "synthetic (sift-like)" in output
    assert output.count("R@1 1.0000") == 4
