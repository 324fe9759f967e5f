"""Writes good inputs for each fuzz target into FOLDER/NAME/: seeds.py FOLDER"""

import io
import sqlite3
import sys
from pathlib import Path

import faiss
import numpy as np
import safetensors.numpy

TESTS = Path(__file__).resolve().parents[1]


def lines():
    files = [*TESTS.glob("suites/*.txt"), *TESTS.parent.glob("bench/**/*.txt")]
    found = [line for path in files for line in path.read_text().splitlines()]
    return [line.encode() for line in found if " -" in line and not line.startswith("#")]


def logs():
    line = "convfp16 -n 8 -c 64 -H 14 -W 14 -k 32"
    texts = [
        f"anywave: {line} -F 1  # solver=matrix config=rows=64 source=search ms=0.25\n" * 2,
        f"MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver {line}\r\nnoise\r\n",
        f"12:00:01 MIOpenDriver.exe {line} \\\n  -p 1 -q 1 # ms=3 estimated\n",
    ]
    return [text.encode(code) for text in texts for code in ("utf-8", "utf-8-sig", "utf-16")]


def settings():
    text = '# mine\nfind_mode = Normal\nworkspace_limit = "1.5GiB"\nlog=info\r\nthreads = 4\n'
    return [text.encode(), text.encode("utf-16"), b"512M", b"cuda:1", b"search_db_update", b"2.5s"]


def tensors():
    weights = {"0.weight": np.ones((4, 2, 3, 3), np.float16), "0.bias": np.ones(4, np.float32)}
    kl = {"decoder.conv_in.weight": np.ones((2, 1, 3, 3)), "empty": np.ones((0, 3), np.int32)}
    return [safetensors.numpy.save(weights, {"name": "café"}), safetensors.numpy.save(kl)]


def databases(scratch):
    path = scratch / "seed.db"
    path.unlink(missing_ok=True)
    database = sqlite3.connect(path)
    database.executescript("PRAGMA page_size=512;" + (TESTS / "formats/database-1.sql").read_text())
    database.close()
    return [path.read_bytes()]


def descriptors():
    rng = np.random.default_rng(0)
    return [bytes([first]) + rng.bytes(count) for first in range(32) for count in (1, 2, 8)]


def arrays():
    files = []
    for kind, order in [("<f4", "C"), (">f8", "F"), ("u1", "C"), ("<i8", "F"), ("<f2", "C")]:
        files.append(io.BytesIO())
        np.save(files[-1], np.ones((3, 2), kind, order))
    return [file.getvalue() for file in files]


def vectors():
    rows = np.array([[2, 5, 6], [2, 7, 8]], np.int32).tobytes()
    return [rows, b"\2\0\0\0ab" * 3, np.array([2, 2, 1, 2, 3, 4], np.int32).tobytes()]


def indexes():
    data = np.random.default_rng(0).random((20, 4), np.float32)
    for kind in ["Flat", "IDMap,Flat", "L2norm,IVF2,Flat", "IVF9,Flat", "IVF2,PQ2x4,RFlat"]:
        index = faiss.index_factory(4, kind)
        index.train(data)
        if kind.startswith("IDMap"):
            index.add_with_ids(data[:4], np.arange(4) * 3)
        else:
            index.add(data[:4])
        yield faiss.serialize_index(index).tobytes()


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    seeds = {
        "line": lines(),
        "log": logs(),
        "settings": settings(),
        "safetensors": tensors(),
        "database": databases(folder),
        "descriptor": descriptors(),
        "npy": arrays(),
        "vectors": vectors(),
        "index": indexes(),
    }
    for name, inputs in seeds.items():
        (folder / name).mkdir(exist_ok=True)
        for number, content in enumerate(inputs):
            (folder / name / f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
