"""Writes the generated bindings, or with --check fails when they differ from the headers."""

import argparse
import sys
from pathlib import Path

from . import headers, julia, python

ROOT = Path(__file__).resolve().parents[2]
WRITERS = {"python/anywave/_capi.py": python.render, "julia/src/capi.jl": julia.render}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.bindings", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    parser.add_argument("--root", type=Path, default=ROOT, help="another checkout")
    options = parser.parse_args()
    api = headers.read(options.root.resolve() / "include")
    stale = False
    for name, render in WRITERS.items():
        path, text = options.root / name, render(api)
        if not options.check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            print(f"{name} is stale: run `make bindings`", file=sys.stderr)
            stale = True
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
