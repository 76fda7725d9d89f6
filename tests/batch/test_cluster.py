import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from network_guard import Guard
from processes import wait_for

import mammolens
from mammolens.batch import cluster
from mammolens.batch.job import Job
from mammolens.batch.layout import Layout
from mammolens.batch.options import Options
from mammolens.datasets.synthetic import write_study
from mammolens.errors import UsageError

# The second node stops at the first image that it opens, so it is sure to die with work in hand.
HOLD = """
import os, sys, time

def hold(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".dcm"):
        open(os.environ["HOLDING"], "w").close()
        time.sleep(600)

if "HOLDING" in os.environ:
    sys.addaudithook(hold)
"""
ON_LOOPBACK = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray then takes the loopback address, and asks no outside one for the way.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_failure_threshold": "3",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def ray_node(log, environment, *arguments):
    """Yield a function that kills the node."""
    command = [
        *(Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats"),
        *("--node-ip-address=127.0.0.1", "--num-cpus=1", "--num-gpus=0"),
        *("--object-store-memory=100000000", "--dashboard-agent-listen-port=0"),
        *("--min-worker-port=0", "--max-worker-port=0", *arguments),
    ]
    environment = environment | ON_LOOPBACK | {"PYTHONUNBUFFERED": "1"}
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=environment, stdout=output, stderr=output, start_new_session=True
        )

    def kill():
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    try:
        wait_for(lambda: process.poll() is not None or "runtime started" in log.read_text())
        assert process.poll() is None, log.read_text()
        yield kill
    finally:
        kill()


def test_two_nodes_give_the_same_results_though_one_is_killed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(2):
        write_study(Path(f"in/{seed}"), seed, rows=400)
    Path("in/empty.dcm").touch()
    guard, holding, port = Guard(tmp_path, HOLD), tmp_path / "holding", free_port()
    # Without this file, a head node asks the clouds' metadata addresses where it runs.
    (guard.home / "ray_bootstrap_config.yaml").write_text("max_workers: 1\n")
    with ExitStack() as stack:
        # The paths of Ray's sockets must be short.
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        environment, address = guard.environment | {"RAY_TMPDIR": scratch}, f"127.0.0.1:{port}"
        head = "--head", f"--port={port}", "--include-dashboard=false"
        head += (f"--ray-client-server-port={free_port()}",)
        stack.enter_context(ray_node(tmp_path / "head.log", environment, *head))
        second = environment | {"HOLDING": str(holding)}
        kill = stack.enter_context(ray_node(tmp_path / "2.log", second, f"--address={address}"))
        command = [sys.executable, "-m", "mammolens", "predict", "in", "-o", "out"]
        driver = subprocess.Popen([*command, "--cluster", address], env=environment)
        stack.callback(driver.kill)
        wait_for(lambda: holding.exists() or driver.poll() is not None)
        assert driver.poll() is None
        kill()
        assert driver.wait(600) == 1

    found = mammolens.read_results(Path("out/results.jsonl"))
    expected = mammolens.predict_many("in", Options(workers=1))
    assert [replace(r, seconds=None) for r in found] == [replace(r, seconds=None) for r in expected]
    assert len(list(Path("out/masks").iterdir())) == 8
    assert Path("out/report.html").exists()
    assert guard.lines("outside") == []


def test_address_where_nothing_listens_is_refused_at_once():
    with socket.socket() as unheard, pytest.raises(UsageError, match="no Ray cluster answers"):
        unheard.bind(("127.0.0.1", 0))
        cluster.check_address(f"127.0.0.1:{unheard.getsockname()[1]}")


def test_node_that_cannot_see_the_output_folder_says_so(tmp_path):
    answer = cluster._analyse({}, Job(Options(), Layout(tmp_path / "elsewhere")), "any")
    assert b"cannot see this folder" in answer["answer"]
