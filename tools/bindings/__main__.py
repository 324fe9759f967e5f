"""Writes the generated bindings, or with --check fails when they differ from the headers."""

import argparse
import sys
from pathlib import Path

from . import headers, python

ROOT = Path(__file__).resolve().parents[2]
WRITERS = {"python/anywave/_capi.py": python.render}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.bindings", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    check = parser.parse_args().check
    api = headers.read(ROOT / "include")
    for name, render in WRITERS.items():
        path, text = ROOT / name, render(api)
        if not check:
            path.write_text(text)
        elif path.read_text() != text:
            print(f"{name} is stale: run `make bindings`", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
