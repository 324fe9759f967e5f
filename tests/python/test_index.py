"""Indexes from Python, and their files beside Faiss itself."""

import resource
import signal
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import faiss
import numpy as np
import pytest
import torch

import anywave

TYPES = ["Flat", "IVF8,Flat", "IVF8,PQ4x4", "IVF8,PQ6x5,RFlat"]
FAISS_METRICS = {"l2": faiss.METRIC_L2, "ip": faiss.METRIC_INNER_PRODUCT}
D = 12

faiss.omp_set_num_threads(1)


def vectors(count, seed=0, d=D):
    return np.random.default_rng(seed).standard_normal((count, d), np.float32)


def filled(description, metric="l2", ids=None, count=700, device="cpu"):
    index = anywave.index_factory(D, description, metric, device=device)
    index.train(vectors(count), iterations=3)
    index.add_with_ids(vectors(count), np.arange(count) if ids is None else ids)
    index.nprobe = 3
    return index


def assert_agree(ours, theirs):
    """Ids may differ only where distances are within rounding of a neighbour's."""
    np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-4, atol=1e-4)
    gaps = np.abs(np.diff(theirs[0], axis=1, prepend=np.inf, append=theirs[0][:, -1:]))
    clear = np.minimum(gaps[:, :-1], gaps[:, 1:]) > 2e-4
    assert clear.mean() > 0.5
    np.testing.assert_array_equal(ours[1][clear], theirs[1][clear])


def assert_same(a, b):
    np.testing.assert_array_equal(a[0], b[0])
    np.testing.assert_array_equal(a[1], b[1])


def faiss_index(description, metric="l2", count=700):
    index = faiss.index_factory(D, description, FAISS_METRICS[metric])
    index.train(vectors(1400))
    if "IDMap" in description:
        index.add_with_ids(vectors(count), np.arange(count) * 7 + 2**40)
    else:
        index.add(vectors(count))
    if "IVF" in description and "HNSW" not in description:
        faiss.extract_index_ivf(index).nprobe = 3
    if "RFlat" in description and "IDMap" not in description:
        index.k_factor = 2.5
    return index


def saved(index, path):
    (faiss if isinstance(index, faiss.Index) else anywave).write_index(index, str(path))
    return path


@pytest.mark.parametrize("metric", ["l2", "ip"])
@pytest.mark.parametrize(
    "description",
    [
        "Flat",
        "IDMap,Flat",
        "L2norm,Flat",
        "IVF8,Flat",
        "IDMap,L2norm,IVF8,Flat",
        "IVF8,PQ3np",
        "IVF8,PQ12x1np",
        "IVF8,PQ6x5np,RFlat",
    ],
)
def test_reads_what_faiss_writes(tmp_path, description, metric):
    theirs = faiss_index(description, metric)
    path = saved(theirs, tmp_path / "theirs")
    ours = anywave.read_index(path, device="cpu")
    assert (ours.d, ours.ntotal, ours.is_trained) == (D, 700, True)
    assert_agree(ours.search(vectors(30, 1), 10), theirs.search(vectors(30, 1), 10))
    again = saved(ours, tmp_path / "ours")
    if description == "IDMap,L2norm,IVF8,Flat":  # its labels are numbered anew
        found = faiss.read_index(str(again)).search(vectors(30, 1), 10)
        assert_same(found, theirs.search(vectors(30, 1), 10))
    else:
        assert again.read_bytes() == path.read_bytes()


@pytest.mark.parametrize("metric", ["l2", "ip", "cosine"])
@pytest.mark.parametrize("description", TYPES)
@pytest.mark.parametrize("ids", [None, np.arange(700) * -3 + 2**40])
def test_faiss_reads_what_we_write(tmp_path, description, metric, ids):
    ours = filled(description, metric, ids)
    if ids is not None:
        assert ours.remove_ids(ids[::5]) == 140
    if "RFlat" in description:
        ours.k_factor = 3
    path, queries = saved(ours, tmp_path / "index"), vectors(30, 1)
    theirs, again = faiss.read_index(str(path)), anywave.read_index(path, device="cpu")
    assert theirs.ntotal == again.ntotal == ours.ntotal
    assert (again.description, again.metric, again.k_factor) == (description, metric, ours.k_factor)
    assert_agree(ours.search(queries, 10), theirs.search(queries, 10))
    assert_same(ours.search(queries, 10), again.search(queries, 10))


@pytest.mark.parametrize("description", TYPES)
@pytest.mark.parametrize("trained", [False, True])
def test_empty_indexes_travel_both_ways(tmp_path, description, trained):
    ours = anywave.index_factory(D, description, device="cpu")
    if trained:
        ours.train(vectors(1400), iterations=2)
    theirs = faiss.read_index(str(saved(ours, tmp_path / "index")))
    assert (theirs.ntotal, theirs.is_trained) == (0, ours.is_trained)
    again = anywave.read_index(saved(theirs, tmp_path / "index"), device="cpu")
    again.train(vectors(300), iterations=2)
    again.add(vectors(2))
    assert sorted(again.search(vectors(1), 3, nprobe=8)[1][0]) == [-1, 0, 1]


@pytest.mark.parametrize(
    ("name", "description", "metric", "distances", "ids"),
    [
        ("flat-1", "Flat", "l2", [0, 74, 74], [20, 30, 50]),
        ("ivf-flat-1", "IVF2,Flat", "ip", [567, 455, 449], [20, 30, 50]),
        ("ivf-pq-1", "IVF2,PQ2x2", "l2", [1.027778, 75.17361, 84.17361], [20, 50, 30]),
        ("ivf-pq-reranked-1", "IVF2,PQ2x2,RFlat", "cosine", [1, 0.936973, 0.935733], [20, 50, 30]),
    ],
)
def test_stored_files_still_open(name, description, metric, distances, ids):
    """Each holds the squares of 0 to 23, modulo 17, as six vectors with the ids 0, 10 and so on."""
    path = Path(__file__).parents[1] / f"formats/{name}.index"
    index, query = anywave.read_index(path), np.float32([[13, 13, 15, 2]])
    assert (index.description, index.metric, index.ntotal) == (description, metric, 6)
    found = index.search(query, 3)
    assert (found[0][0].tolist(), found[1][0].tolist()) == (pytest.approx(distances), ids)
    assert faiss.read_index(str(path)).search(query, 3)[0] == pytest.approx(found[0], abs=1e-4)


def test_rarer_forms_of_faiss_files(tmp_path):
    coarse = faiss.IndexFlatL2(D)
    mixed = faiss.IndexIVFFlat(coarse, D, 8, faiss.METRIC_INNER_PRODUCT)
    whole = faiss.index_factory(D, "IVF8,PQ4x4np")
    whole.by_residual = False
    mapped, hashed = (faiss.index_factory(D, "IVF8,Flat") for _ in range(2))
    mapped.set_direct_map_type(faiss.DirectMap.Array)
    hashed.set_direct_map_type(faiss.DirectMap.Hashtable)
    base = vectors(700)
    base[5] = np.nan  # counted, but in no list
    for theirs in mixed, whole, mapped, hashed:
        theirs.train(vectors(1400))
        theirs.add(base)
        theirs.nprobe = 2
        ours = anywave.read_index(saved(theirs, tmp_path / "index"), device="cpu")
        assert ours.ntotal == 700
        for index in ours, theirs:
            index.add(vectors(50, 2))
        assert_agree(ours.search(vectors(30, 1), 10), theirs.search(vectors(30, 1), 10))


@pytest.mark.parametrize(
    ("description", "name"),
    [
        ("HNSW8", "IndexHNSW"),
        ("IVF8,SQfp16", "IndexIVFScalarQuantizer"),
        ("IVF8_HNSW4,Flat", "IndexHNSW.*coarse quantizer"),
        ("PQ4x4np", "IndexPQ"),
        ("IVF8,PQ4x4fs", "IndexIVFPQFastScan"),
        ("PCA4,Flat", "PCAMatrix"),
        ("LSH", "IndexLSH"),
    ],
)
def test_other_types_are_refused_by_name(tmp_path, description, name):
    with pytest.raises(anywave.UnsupportedError, match=name):
        anywave.read_index(saved(faiss_index(description, count=20), tmp_path / "index"))
    with pytest.raises(anywave.UnsupportedError, match=f'" is not supported in "{description}"'):
        anywave.index_factory(D, description)


def test_other_metrics_are_refused_by_name(tmp_path):
    with pytest.raises(anywave.UnsupportedError, match="Linf"):
        anywave.read_index(saved(faiss.IndexFlat(D, faiss.METRIC_Linf), tmp_path / "index"))


def test_damaged_files_are_refused(tmp_path):
    index = anywave.index_factory(2, "L2norm,IVF2,PQ2x1,RFlat", device="cpu")
    index.train(vectors(9, d=2))
    index.add_with_ids(vectors(5, d=2), [9, 8, 7, 6, 5])
    path = saved(index, tmp_path / "index")
    good, refused = path.read_bytes(), 0
    for length in range(len(good)):
        path.write_bytes(good[:length])
        with pytest.raises(anywave.InvalidError):
            anywave.read_index(path, device="cpu")
    # No count, however large, may be believed so far as to run out of memory.
    for number in 2**31 - 1, 2**40, 2**61 + 1, 2**64 - 1:
        for at in range(len(good) - 7):
            path.write_bytes(good[:at] + struct.pack("<Q", number) + good[at + 8 :])
            try:
                anywave.read_index(path, device="cpu").search(vectors(2, d=2), 3)
            except (anywave.InvalidError, anywave.UnsupportedError):
                refused += 1
    assert refused > 2 * len(good)
    for missing in tmp_path, tmp_path / "absent":
        with pytest.raises(OSError, match=missing.name):
            anywave.read_index(missing)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = saved(filled("Flat", count=10), tmp_path / "index")
    path.chmod(0o640)
    old, larger = path.read_bytes(), filled("IVF8,Flat")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10000, limits[1]))
    try:
        with pytest.raises(anywave.FileError, match="too large"):
            anywave.write_index(larger, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (old, [path])
    (tmp_path / "link").symlink_to(path)
    anywave.write_index(larger, tmp_path / "link")
    assert (anywave.read_index(path).ntotal, path.stat().st_mode & 0o777) == (700, 0o640)


@pytest.mark.parametrize("description", ["IVF128,Flat", "IVF128,PQ16np"])
def test_recall_on_sift_is_that_of_faiss(data, description):
    def rows(name, dtype, skip):
        raw = np.fromfile(data / "sift" / name, dtype)
        return raw.reshape(-1, skip + raw[:skip].view(np.int32)[0])[:, skip:]

    base, queries = (rows(f"photo_sift_{n}.bvecs", np.uint8, 4) for n in ("base", "query"))
    truth = rows("photo_sift_gt.ivecs", np.int32, 1)[:, :10]
    ours, theirs = anywave.index_factory(128, description), faiss.index_factory(128, description)
    for index in ours, theirs:
        index.train(base)
        index.add(base)
    for nprobe in 1, 4, 16, 128:
        ours.nprobe = theirs.nprobe = nprobe
        found = [index.search(queries, 10)[1] for index in (ours, theirs)]
        recalls = [(ids[:, :, None] == truth[:, None]).any(1).mean() for ids in found]
        assert recalls[0] == pytest.approx(recalls[1], abs=0.02)
    if "Flat" in description:
        np.testing.assert_array_equal(found[0], truth)


@pytest.mark.parametrize("description", TYPES)
def test_results_have_the_kind_of_the_queries(description, device):
    index = filled(description, device=device)
    queries = vectors(20, 1)
    expected = index.search(queries, 5)
    assert (expected[0].dtype, expected[1].dtype) == (np.float32, np.int64)
    assert_same(index.search(np.asfortranarray(queries.astype(">f8")), 5), expected)
    found = index.search(torch.from_numpy(queries).to(device).T.contiguous().T, 5)
    assert found[1].device.type == device
    assert_same([part.cpu().numpy() for part in found], expected)
    assert index.search(queries[:0], 5)[1].shape == (0, 5)


def test_filters_and_refinement():
    index, queries = filled("IVF8,PQ6x5,RFlat"), vectors(20, 1)
    assert set(index.search(queries, 4, nprobe=99, allow={3, 7})[1].ravel()) == {-1, 3, 7}
    assert (index.search(queries, 4, allow=[])[1] == -1).all()
    assert (index.search(queries, 4, deny=torch.arange(0, 700, 2))[1] % 2 == 1).all()
    assert_same(index.search(queries, 9, refine=False), filled("IVF8,PQ6x5").search(queries, 9))
    exact = filled("Flat").search(queries, 9)
    assert_same(index.search(queries, 9, nprobe=8, k_factor=1e9), exact)


def test_searches_run_beside_each_other_and_beside_changes():
    index, queries = filled("IVF8,Flat"), vectors(40, 1)
    expected = index.search(queries, 5)

    def work(turn):
        if turn % 4:
            assert_same(index.search(queries, 5, allow=np.arange(700)), expected)
        else:
            ids = 1000 * (turn + 1) + np.arange(200)
            index.add_with_ids(vectors(200, turn), ids)
            assert index.remove_ids(ids) == 200

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(120)))
    assert index.ntotal == 700


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda i: anywave.index_factory(D, "IVF8,PQ5"), "divide the dimension"),
        (lambda i: anywave.index_factory(D, "IVF8"), "incomplete"),
        (lambda i: anywave.index_factory(0, "Flat"), "d is 0"),
        (lambda i: anywave.index_factory(D, "Flat", "l1"), "metric"),
        (lambda i: anywave.index_factory(D, "IVF8,Flat").add(vectors(1)), "trained first"),
        (lambda i: anywave.index_factory(D, "IVF8,PQ4").train(vectors(255)), "256 centroids"),
        (lambda i: anywave.index_factory(1, "IVF1,Flat").train([[0], [np.nan]]), "vector 1"),
        (lambda i: i.add(vectors(1, d=5)), r"must be \[n, 12\]"),
        (lambda i: i.add_with_ids(vectors(2), [1]), "1 ids for 2"),
        (lambda i: i.add_with_ids(vectors(2), [1, -1]), "is -1"),
        (lambda i: i.remove_ids([0.5]), "integers"),
        (lambda i: i.search(vectors(1), 0), "k is 0"),
        (lambda i: i.search(vectors(1), 2**40), "65536"),
        (lambda i: i.search(vectors(1), 1, allow=[1], deny=[2]), "not both"),
        (lambda i: i.search(vectors(1), 1, allow=[True, False]), "integers"),
        (lambda i: i.search(vectors(1), 1, k_factor=2), "RFlat"),
        (lambda i: setattr(i, "nprobe", 0), "nprobe is 0"),
    ],
)
def test_bad_arguments(call, words):
    index = filled("IVF8,Flat", count=20)
    with pytest.raises(anywave.InvalidError, match=words):
        call(index)
    assert index.ntotal == 20
