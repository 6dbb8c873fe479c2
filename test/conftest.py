import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from edgesr_ros import Upsampler
from edgesr_ros.cli import main

# For the helpers beside this file. Humble's pytest 6.2 has no `pythonpath` option.
sys.path.insert(0, str(Path(__file__).parent))

# A domain of our own, on this machine alone.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_RUN = os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()
os.environ["ROS_DOMAIN_ID"] = str(20 + (2 * _RUN + _WORKER) % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def upsample():
    return Upsampler(device="cpu")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("EDGESR_DATA"):
        pytest.skip("needs the data sets in EDGESR_DATA")
    return Path(os.environ["EDGESR_DATA"]).resolve()


@pytest.fixture
def edgesr(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    return run
