import os
import tempfile
from pathlib import Path

import pytest
import torch

# Before anything reads them: the tests leave the user's own databases and settings alone.
_home = tempfile.TemporaryDirectory(prefix="anywave-tests-")
os.environ["ANYWAVE_USER_DB_PATH"] = os.environ["XDG_CONFIG_HOME"] = _home.name

ROOT = Path(__file__).resolve().parents[2]

# For the programs that tests start.
_paths = str(ROOT / "python"), os.environ.get("PYTHONPATH")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, _paths))


@pytest.fixture(scope="session")
def build():
    return ROOT / "build"


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("ANYWAVE_TEST_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("ANYWAVE_TEST_DATA does not name a folder of weights and photographs")
    return Path(folder)


@pytest.fixture
def gpu():
    if not torch.cuda.is_available():
        pytest.skip("PyTorch sees no GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    """A device as PyTorch names it."""
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
