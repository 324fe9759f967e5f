"""Each fuzz target passes its seeds, and every input that once broke it."""

import subprocess
import sys
from pathlib import Path

import pytest

FUZZ = Path(__file__).resolve().parents[1] / "fuzz"


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    subprocess.run([sys.executable, FUZZ / "seeds.py", folder], check=True)
    return folder


@pytest.mark.parametrize("name", sorted(path.stem for path in FUZZ.glob("targets/*.c")))
def test_replay(build, seeds, name):
    inputs = [*(seeds / name).iterdir(), *FUZZ.glob(f"found/{name}/*")]
    command = [build / f"tests/fuzz/fuzz_{name}", *inputs]
    result = subprocess.run(command, capture_output=True, errors="replace", check=False, timeout=60)
    assert result.returncode == 0, result.stdout[-300:] + result.stderr[-2000:]
