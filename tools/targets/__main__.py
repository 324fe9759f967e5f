"""Builds the GPU kernels with the vendors' compilers. A spill, scratch memory, too much shared
memory or a missing matrix instruction is a failure."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tools.targets.build import (
    Kernel,
    Target,
    ToolError,
    compile_kernel,
    list_kernels,
    list_targets,
)
from tools.targets.rules import element_of, faults_of, has_products, read_code

# A target for each instruction family, and the element type that shows the family at work.
QUICK_TARGETS = {
    "sm_75": "f16",
    "sm_90": "f16",
    "gfx90a": "bf16",
    "gfx950": "f16",
    "gfx1030": "f16",
    "gfx1100": "f16",
    "gfx1201": "bf16",
}
# These differ from another of the quick targets mainly in their matrix unit.
ONLY_PRODUCTS = {"sm_75", "gfx90a", "gfx1030", "gfx1201"}


def one_of_each(kernels: list[Kernel], element: str) -> list[Kernel]:
    """The first variant of each entry point, in that type if it has one."""
    chosen: dict[str, Kernel] = {}
    for kernel in sorted(kernels, key=lambda kernel: element_of(kernel) != element):
        chosen.setdefault(kernel.entry, kernel)
    return list(chosen.values())


def check(anywave: Path, kernel: Kernel) -> list[str]:
    try:
        return faults_of(kernel, read_code(kernel.target, compile_kernel(anywave, kernel)))
    except ToolError as error:
        return [str(error)]


def check_target(options: argparse.Namespace, target: Target, folder: Path) -> bool:
    kernels = list_kernels(options.anywave, target, folder / target.name)
    kernels = [kernel for kernel in kernels if options.match in f"{kernel.solver} {kernel.name}"]
    if options.quick:
        kernels = one_of_each(kernels, QUICK_TARGETS.get(target.name, "f16"))
    if options.quick and target.name in ONLY_PRODUCTS:
        kernels = [kernel for kernel in kernels if has_products(kernel)]
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for kernel, faults in zip(
            kernels, pool.map(partial(check, options.anywave), kernels), strict=True
        ):
            if faults:
                failed += 1
                print(f"{target.name} {kernel.name}: {'; '.join(faults)}", flush=True)
    print(f"{target.name}: {len(kernels) - failed} of {len(kernels)} kernels pass", flush=True)
    return bool(kernels) and not failed


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/check-targets", description=__doc__)
    parser.add_argument("targets", nargs="*", help="by default, all that are known")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="one variant of each kernel for each instruction family",
    )
    parser.add_argument("--match", default="", help="only kernels with this in 'solver name'")
    parser.add_argument("--keep", type=Path, help="a folder to leave the sources and code in")
    parser.add_argument("--anywave", type=Path, default=Path("build/anywave"))
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    known = {target.name: target for target in list_targets(options.anywave)}
    names = options.targets or (QUICK_TARGETS if options.quick else known)
    if unknown := set(names) - set(known):
        parser.error(f"{', '.join(unknown)} is not among {', '.join(known)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        passed = [check_target(options, known[name], folder) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ToolError as error:
        sys.exit(f"tools/check-targets: {error}")
