import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Or importing would leave a key in the developer's home.
os.environ["MAMMOLENS_PSEUDONYM_KEY"] = "the key of the tests"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets that MAMMOLENS_DATA names."""
    folder = os.environ.get("MAMMOLENS_DATA")
    if not folder:
        pytest.skip("set MAMMOLENS_DATA to test on real mammograms")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def analyser():
    from mammolens.analysis.model_folder import load_model

    return load_model()


@pytest.fixture(scope="session")
def cli():
    """Run the real command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "mammolens", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=900, **options)

    return run


@pytest.fixture(scope="session")
def program():
    """The path of a program that pip cannot install. Without it a test skips, but not in CI."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find
