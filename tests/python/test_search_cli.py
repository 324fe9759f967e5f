"""anywave knn and anywave index, and their files of vectors."""

import json
import os
import pty
import struct
import subprocess

import faiss
import numpy as np
import pytest

RNG = np.random.default_rng(0)
BASE, QUERIES = RNG.integers(0, 100, (300, 7)), RNG.integers(0, 100, (9, 7))
DISTANCES = ((QUERIES[:, None] - BASE) ** 2).sum(2)
TRUTH = DISTANCES.argsort(1, kind="stable")
TYPES = {"f": "f4", "i": "i4", "b": "u1", "f16": "f2", "u8": "u1", "i8": "i1"}


def write(path, rows):
    if path.suffix.lower() == ".npy":
        with path.open("wb") as file:
            np.save(file, rows)
    elif path.suffix.endswith("vecs"):
        length, rows = struct.pack("<i", rows.shape[1]), rows.astype(TYPES[path.suffix[1]])
        path.write_bytes(b"".join(length + row.tobytes() for row in rows))
    else:
        values = rows.astype(TYPES[path.suffix[1:-3]])
        path.write_bytes(struct.pack("<II", *rows.shape) + values.tobytes())


@pytest.fixture
def run(build, tmp_path):
    write(tmp_path / "base.fvecs", BASE)
    write(tmp_path / "query.fbin", QUERIES)
    write(tmp_path / "truth.ivecs", TRUTH[:, :20])

    def call(line, status=0, stderr=subprocess.PIPE):
        command = [build / "anywave", *line.split(), "--device", "cpu", "--json"]
        done = subprocess.run(
            command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=stderr, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else [json.loads(row) for row in done.stdout.splitlines()]

    return call


@pytest.mark.parametrize(
    ("suffix", "convert"),
    [
        *((s, np.asarray) for s in (".fvecs", ".bvecs", ".ivecs", ".fbin", ".ibin", ".u8bin")),
        *((s, np.asarray) for s in (".f16bin", ".i8bin", ".NPY")),
        *((".npy", lambda x, t=t: x.astype(t)) for t in ("f2", ">f2", ">f4", "f8", "u1", ">i2")),
        *((".npy", lambda x, t=t: np.asfortranarray(x, t)) for t in ("f4", ">f8")),
    ],
)
def test_every_format(run, tmp_path, suffix, convert):
    write(tmp_path / f"b{suffix}", convert(BASE))
    write(tmp_path / f"q{suffix}", convert(QUERIES))
    run(f"index build --base b{suffix} -o index")
    for source in f"--base b{suffix}", "--index index":
        run(f"knn {source} --query q{suffix} -k 5 -o ids.npy --distances distances.npy")
        np.testing.assert_array_equal(np.load(tmp_path / "ids.npy"), TRUTH[:, :5])
        np.testing.assert_array_equal(
            np.load(tmp_path / "distances.npy"), np.sort(DISTANCES)[:, :5]
        )


@pytest.mark.parametrize(("ids", "distances"), [("ivecs", "fvecs"), ("ibin", "fbin")])
def test_outputs(run, tmp_path, ids, distances):
    run(f"knn --base base.fvecs --query query.fbin -k 4 -o a.{ids} --distances a.{distances}")
    for suffix, rows in (ids, TRUTH), (distances, np.sort(DISTANCES)):
        write(tmp_path / f"b.{suffix}", rows[:, :4])
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


def test_build_and_recall(run, tmp_path):
    ask = "--query query.fbin --truth truth.ivecs"
    built, own = run(f"index build --base base.fvecs --type IVF8,PQ7x4,RFlat --nprobe 2 -o i {ask}")
    assert (built["type"], built["vectors"], built["nprobe"]) == ("IVF8,PQ7x4,RFlat", 300, 2)
    assert {**run("index info i")[0], "ms": 0} == {**built, "ms": 0}
    assert faiss.read_index(str(tmp_path / "i")).ntotal == 300
    [found] = run(f"knn --index i {ask} -o ids.npy")
    ids = np.load(tmp_path / "ids.npy")
    overlap = (ids[:, :, None] == TRUTH[:, None, :10]).any(1).mean()
    assert found["recall"] == own["recall"] == pytest.approx(overlap, abs=1e-5)
    assert 0.3 < overlap < 1
    [whole] = run(f"knn --index i {ask} -k 50 --nprobe 8 --k-factor 6")
    assert (whole["recall"], whole["recall_at"], whole["nearest_found"]) == (1, 20, 1)


def test_metrics(run, tmp_path):
    run("index build --base base.fvecs --metric ip -o index")
    for source in "--base base.fvecs --metric ip", "--index index":
        run(f"knn {source} --query query.fbin -k 1 -o ids.npy")
        assert (np.load(tmp_path / "ids.npy")[:, 0] == (QUERIES @ BASE.T).argmax(1)).all()
    assert "another metric" in run("knn --index index --query query.fbin --metric l2 -o a.npy", 2)


def test_progress_shows_on_a_terminal(run):
    screen, terminal = pty.openpty()
    run("index build --base base.fvecs --type IVF4,Flat -o i --query query.fbin", stderr=terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert all(word in shown for word in ("training", "adding", "writing", "searching"))


def test_sift_equals_its_truth_file(run, data, tmp_path):
    files = data / "sift/photo_sift"
    run(f"knn --base {files}_base.bvecs --query {files}_query.bvecs -k 100 -o ids.ivecs")
    assert (tmp_path / "ids.ivecs").read_bytes() == (data / "sift/photo_sift_gt.ivecs").read_bytes()


def npy(shape, descr="<f4"):
    text = f"{{'shape': {shape}, 'fortran_order': False, 'descr': '{descr}'}}".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text + bytes(28)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("b.fvecs", b"", "empty"),
        ("b.fvecs", struct.pack("<i6f", 7, *range(6)), "ends at byte 28"),
        ("b.fvecs", struct.pack("<i", -7), "dimension of -7"),
        ("b.bvecs", struct.pack("<i7xi7x", 7, 6), "byte 11 gives a dimension of 6"),
        ("b.fbin", struct.pack("<II", 2**32 - 1, 2**32 - 1), "more elements"),
        ("b.u8bin", struct.pack("<II8x", 1, 7), "header gives 15"),
        ("b.u8bin", struct.pack("<II", 5, 0), "no dimensions"),
        ("b.u8bin", struct.pack("<II6x", 1, 6), "has 7 dimensions, but b.u8bin has 6"),
        ("b.npy", npy((2**40, 7)), "must reach byte"),
        ("b.npy", npy((2**62, 7)), "more elements"),
        ("b.npy", npy((-1, 7)), "not a tuple"),
        ("b.npy", npy((1, 1, 7)), "rank 3"),
        ("b.npy", npy((1, 7), "|O"), "descr is '|O'"),
        ("b.npy", b"not numpy", "magic"),
        ("b.txt", b"1 2", "must end in"),
    ],
)
def test_bad_files(run, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    assert words in run(f"knn --base {name} --query query.fbin -o ids.ivecs", 2)
    assert not (tmp_path / "ids.ivecs").exists()


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("knn --query query.fbin -o a.npy", 2, "one of --base and --index"),
        ("knn --base base.fvecs --query query.fbin", 2, "needs -o"),
        ("knn --base base.fvecs --query query.fbin -o a.npy -k 65537", 2, "65536"),
        ("knn --base base.fvecs --query query.fbin -o a.npy -k 1.5", 2, "whole number"),
        ("knn --base base.fvecs --query query.fbin -o a.npy --nprobe 2", 2, "for an --index"),
        ("knn --base base.fvecs --query query.fbin -o a.fvecs", 2, ".ivecs"),
        ("knn --base base.fvecs --query query.fbin -o absent/a.npy", 1, "cannot write"),
        ("knn --base base.fvecs --query base.fvecs --truth truth.ivecs", 2, "300 queries"),
        ("knn --index base.fvecs --query query.fbin -o a.npy", 2, "no Faiss index"),
        ("index build --base base.fvecs -o base.fvecs", 2, "is an input"),
        ("index build --base base.fvecs -o i --type HNSW32", 2, '"HNSW32" is not supported'),
        ("index build --base base.fvecs -o i --type IVF999,Flat", 2, "999 centroids"),
        ("index shrink", 2, "build or info"),
    ],
)
def test_bad_usage(run, line, status, words):
    assert words in run(line, status)
