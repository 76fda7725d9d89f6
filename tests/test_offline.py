"""Both runtimes report usage to their makers unless they are stopped. Ours must send nothing."""

import re
import subprocess
import sys

import httpx
import pytest
from network_guard import Guard

from mammolens.datasets.synthetic import draw_view, to_dicom, write_data_set


@pytest.fixture
def guard(tmp_path):
    return Guard(tmp_path)


@pytest.fixture
def scan(tmp_path):
    to_dicom(draw_view(rows=400)).save_as(tmp_path / "scan.dcm")
    return tmp_path / "scan.dcm"


def assert_silent(guard):
    assert any("batch.worker" in line for line in guard.lines("watching"))
    assert guard.lines("outside") == []
    # Matplotlib keeps a list of fonts, and mammolens its compiled networks.
    caches = "matplotlib|fontconfig|cache/mammolens/compiled"
    written = [str(path) for path in guard.home.rglob("*") if path.is_file()]
    assert [path for path in written if not re.search(caches, path)] == []


def test_the_guard_notices(guard):
    """Only the event is raised: no socket is opened."""
    code = "import sys; sys.audit('socket.connect', None, ('outside.invalid', 443))"
    done = subprocess.run([sys.executable, "-c", code], env=guard.environment, capture_output=True)
    assert done.returncode == 1
    assert guard.lines("outside") == ["outside socket.connect outside.invalid"]


def test_predict(cli, guard, scan, tmp_path):
    kinds = "csv,masks,report,seg,sr,cad-sr,capture"
    done = cli("predict", scan, "-o", tmp_path / "out", "--write", kinds, env=guard.environment)
    assert done.returncode == 0, done.stderr
    assert_silent(guard)


def test_evaluate(cli, guard, tmp_path):
    manifest = write_data_set(tmp_path / "data", patients=1)
    command = "evaluate", manifest, "--split", "all", "--model", "shipped", "-o", tmp_path / "out"
    done = cli(*command, env=guard.environment)
    assert done.returncode == 0, done.stderr
    assert_silent(guard)


def test_serve(guard, scan, tmp_path):
    command = sys.executable, "-m", "mammolens", "serve", "--port", "0", "--reader", "test"
    with subprocess.Popen(
        command, cwd=tmp_path, env=guard.environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            link = next(
                found[0]
                for line in server.stdout
                if (found := re.search(r"http://(127\.0\.0\.1|localhost):\d+", line))
            )
            files = {"file": scan.read_bytes()}
            answer = httpx.post(f"{link}/api/predict", files=files, timeout=300, trust_env=False)
        finally:
            server.terminate()
    assert answer.json()["status"] == "ok"
    assert_silent(guard)
