import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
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
    # A head node would still report that reports are off.
    "RAY_USAGE_STATS_REPORT_URL": "",
    # Ray then takes the loopback address, and asks no outside one for the way.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_failure_threshold": "3",
}
# Ray's own way to run several real nodes on one machine.
TWO_NODES = """
import os, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
try:
    cluster.add_node(include_dashboard=False, include_log_monitor=False, no_monitor=True)
    os.environ["HOLDING"] = sys.argv[1]
    second = cluster.add_node()
    print("address", cluster.address, flush=True)
    if sys.stdin.readline():
        cluster.remove_node(second, allow_graceful=False)
    sys.stdin.read()
finally:
    cluster.shutdown()
"""


def test_two_nodes_give_the_same_results_though_one_is_killed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(2):
        write_study(Path(f"in/{seed}"), seed, rows=400)
    Path("in/empty.dcm").touch()
    guard, holding = Guard(tmp_path, HOLD), tmp_path / "holding"
    # Without this file, a head node asks the clouds' metadata addresses where it runs.
    (guard.home / "ray_bootstrap_config.yaml").touch()
    with ExitStack() as stack:
        # The paths of Ray's sockets must be short.
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        environment = guard.environment | {"RAY_TMPDIR": scratch}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        start = sys.executable, "-c", TWO_NODES, holding
        nodes = stack.enter_context(subprocess.Popen(start, env=environment | ON_LOOPBACK, **pipes))
        address = next(line.split()[1] for line in nodes.stdout if line.startswith("address"))
        assert address.startswith("127.0.0.1:")
        command = [sys.executable, "-m", "mammolens", "predict", "in", "-o", "out"]
        driver = subprocess.Popen([*command, "--cluster", address], env=environment)
        stack.callback(driver.kill)
        wait_for(lambda: holding.exists() or driver.poll() is not None)
        assert driver.poll() is None
        print("kill", file=nodes.stdin, flush=True)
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
