"""conda_install.py PACKAGE FOLDER: installs a conda-forge package on a machine without conda."""

import asyncio
import sys
import tempfile
from pathlib import Path

import rattler


async def install(package: str, folder: Path) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=machine)
    with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        await rattler.install(records, folder, cache_dir=Path(downloads), show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
