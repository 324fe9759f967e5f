"""Fails when an #include runs against the layering. Takes the files to check."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The folders of src/ that each may include, besides itself.
ALLOWED = {
    "base": set(),
    "simd": {"base"},
    "tile": set(),
    "driver": {"base"},
    "runtime": {"base", "driver"},
    "plan": {"base", "driver", "runtime"},
    "ops": {"base", "driver", "runtime", "plan", "simd", "tile"},
    "models": {"base"},  # for errors and host memory; all computing goes through the public API
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def faults(path: Path) -> Iterator[str]:
    top, *rest = path.relative_to(ROOT).parts
    if top == "tests" or path.is_relative_to(ROOT / "bench/fit"):  # which varies the cost models
        return
    layer = rest[0] if top == "src" else top
    # Whatever is not a layer of the library is built on the public API alone.
    allowed = ALLOWED.get(layer, set())
    if layer in ALLOWED and path.suffix in (".cu", ".cuh"):
        allowed = allowed | {"tile"}  # where every GPU kernel starts
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        for base in (path.parent, ROOT / "src"):
            target = (base / match[1]).resolve()
            if target.is_file() and target.is_relative_to(ROOT / "src"):
                used = target.relative_to(ROOT / "src").parts[0]
                if used != layer and used not in allowed:
                    yield f"{path.relative_to(ROOT)}:{number}: {layer} may not include {match[1]}"
                break


def main() -> int:
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name).resolve())]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
