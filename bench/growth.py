"""Runs commands at a usual size and at ten times it, and prints how their time and memory grow."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
COMMAND = os.environ.get("ANYWAVE_COMMAND", str(ROOT / "build/anywave"))


def log(size: int) -> str:
    lines = (f"conv -n {1 + i // 2} -c 8 -k 8 -F 1  # ms=0.5\n" for i in range(size))
    Path("run.log").write_text("".join(lines))
    return "log run.log"


def database(size: int) -> str:
    Path("rows.db").unlink(missing_ok=True)
    with closing(sqlite3.connect("rows.db")) as rows, rows:
        rows.executescript((ROOT / "tests/formats/database-1.sql").read_text())
        for i in range(100, 100 + size):
            rows.execute("INSERT INTO problems VALUES(?, 'cpu', ?, 'layer', ?)", (i, f"-n {i}", i))
            rows.execute("INSERT INTO timings VALUES(?, 'cpu_direct', '', 1, 5, 5, 0)", (i,))
    return "db import rows.db"


def convolution(size: int) -> str:
    return f"conv -n {size} -c 64 -k 64 -H 56 -W 56 -p 1 -q 1 -i 3 -V 0"


def vectors(size: int) -> None:
    random = np.random.default_rng(0)
    np.save("base.npy", random.random((size, 64), np.float32))
    np.save("query.npy", random.random((1000, 64), np.float32))


def search(size: int) -> str:
    vectors(size)
    return "knn --base base.npy --query query.npy -k 10 -o ids.ivecs"


def index(size: int) -> str:
    vectors(size)
    return "index build --base base.npy --type IVF256,Flat -o base.index"


JOBS: dict[str, tuple[Callable[[int], str], int]] = {
    "lines of a log": (log, 10_000),
    "imported rows": (database, 10_000),
    "images convolved": (convolution, 16),
    "vectors searched": (search, 100_000),
    "vectors indexed": (index, 100_000),
}


def measure(arguments: str) -> tuple[float, float]:
    """Seconds of processor time, and the peak of resident memory in MiB."""
    with tempfile.TemporaryDirectory() as user:
        # Through GNU time, because a child of this process would inherit its peak.
        command = ["time", "-f", "%U %S %M", COMMAND, *arguments.split(), "--device", "cpu"]
        settings = {**os.environ, "ANYWAVE_USER_DB_PATH": user, "ANYWAVE_THREADS": "1"}
        done = subprocess.run(command, env=settings, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    user_seconds, system_seconds, kibibytes = map(float, done.stderr.split()[-3:])
    return round(user_seconds + system_seconds, 2), round(kibibytes / 1024)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, (prepare, usual) in JOBS.items():
            sizes = [usual, 10 * usual]
            seconds, memory = zip(*(measure(prepare(size)) for size in sizes), strict=True)
            print(json.dumps({"job": name, "size": sizes, "seconds": seconds, "MiB": memory}))


if __name__ == "__main__":
    main()
