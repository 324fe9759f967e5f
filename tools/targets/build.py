"""Lists a target's kernels and builds them, through the `anywave` command where it can."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# hipRTC 6.3.3 predates these.
CLANG_TARGETS = {"gfx950"}


class ToolError(Exception):
    """A program that is missing, or that failed."""


@dataclass(frozen=True)
class Target:
    name: str
    wave_size: int
    shared_limit: int

    @property
    def is_amd(self) -> bool:
        return self.name.startswith("gfx")


@dataclass(frozen=True)
class Kernel:
    target: Target
    name: str
    solver: str
    entry: str
    defines: dict[str, int]
    source: Path


def run(*command: str | Path) -> str:
    # No stored code may stand in for what today's compiler makes of today's source.
    environment = os.environ | {"ANYWAVE_USER_DB_PATH": "off", "ANYWAVE_SYSTEM_DB_PATH": "off"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        raise ToolError(f"{Path(command[0]).name} failed: {done.stderr.strip()}")
    return done.stdout


def find_program(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise ToolError(f"{names[0]} is not on the PATH; `make check-targets` installs it")


def ask(anywave: Path, *arguments: str | Path) -> list[dict[str, Any]]:
    lines = run(anywave, "kernels", "--json", *arguments).splitlines()
    return [json.loads(line) for line in lines]


def list_targets(anywave: Path) -> list[Target]:
    rows = ask(anywave, "--list-targets")
    return [Target(row["target"], row["wave_size"], row["shared_limit"]) for row in rows]


def list_kernels(anywave: Path, target: Target, folder: Path) -> list[Kernel]:
    """Also writes each kernel's source into the folder."""
    kernels = []
    for row in ask(anywave, "--target", target.name, "-o", folder, "--source"):
        pairs = (define.split("=") for define in row["defines"].split())
        defines = {name: int(value) for name, value in pairs}
        source = Path(row["path"])
        kernels.append(Kernel(target, row["name"], row["solver"], row["entry"], defines, source))
    return kernels


def compile_kernel(anywave: Path, kernel: Kernel) -> Path:
    """Gives the code object, beside the source."""
    target = kernel.target.name
    if target not in CLANG_TARGETS:
        (row,) = ask(anywave, "--target", target, "-o", kernel.source.parent, "--only", kernel.name)
        return Path(row["path"])
    code = kernel.source.with_suffix(".hsaco")
    flags = "-x hip -std=c++17 -O3 -nogpuinc -nogpulib --cuda-device-only --no-gpu-bundle-output"
    run(
        find_program("clang-22"),
        *flags.split(),
        f"--offload-arch={target}",
        kernel.source,
        "-o",
        code,
    )
    return code
