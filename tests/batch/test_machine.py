import pytest

from mammolens.batch import machine


@pytest.fixture
def limit(monkeypatch, tmp_path):
    """A machine of 64 cores and 256 GB, and a function that sets its container's limits."""
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(machine.os, "cpu_count", lambda: 64)
    monkeypatch.setattr(machine.os, "sysconf", lambda _: 2**19)

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")

    return write


@pytest.mark.parametrize(
    ("cores", "jobs", "device", "shares"),
    [
        (None, None, "cpu", (64, 1)),
        (None, 16, "cpu", (16, 4)),
        (None, 1, "cpu", (1, 8)),
        (None, 0, "cpu", (1, 8)),
        (3, 100, "cpu", (3, 1)),
        (2, 1, "cpu", (1, 2)),
        (None, 100, "cuda", (4, 8)),
    ],
)
def test_cores_are_shared_out(limit, cores, jobs, device, shares):
    limit("cpu.max", "max 100000")
    limit("memory.max", "max")
    assert machine.share_out(cores, jobs, device) == shares


def test_a_container_quota_limits_the_cores(limit):
    limit("cpu/cpu.cfs_period_us", "100000")
    limit("cpu/cpu.cfs_quota_us", "-1")
    assert machine.usable_cores() == 64
    limit("cpu/cpu.cfs_quota_us", "400000")
    assert machine.usable_cores() == 4
    limit("cpu.max", "150000 100000")
    assert machine.usable_cores() == 2


def test_short_memory_gives_fewer_processes_with_more_threads(limit):
    limit("memory.max", str(5 * 2**30))
    assert machine.share_out(None, None, "cpu") == (8, 8)
