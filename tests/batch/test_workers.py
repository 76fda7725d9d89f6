import subprocess
import sys
from pathlib import Path

import batch_jobs
import pytest
from processes import is_running, wait_for

from mammolens.batch.workers import WorkerLostError, Workers
from mammolens.errors import MammolensError, UnsupportedError, UsageError


def test_a_fault_costs_one_job():
    with Workers(cores=1, patience_s=3) as workers:
        jobs = batch_jobs.refuse, batch_jobs.crash, batch_jobs.hang
        refused, crashed, hung = [workers.submit(job) for job in jobs]
        last = workers.submit(batch_jobs.chatter, text="still here")
        assert isinstance(refused.exception(), UnsupportedError)
        assert refused.exception().header.side == "L"
        with pytest.raises(WorkerLostError, match="crashed"):
            crashed.result()
        with pytest.raises(WorkerLostError, match="took over 3 s"):
            hung.result()
        assert last.result() == "still here"

        pid = workers.submit(batch_jobs.process_id).result()
        running, waiting = workers.submit(batch_jobs.hang), workers.submit(batch_jobs.hang)
        wait_for(running.running)
    assert not is_running(pid)
    assert waiting.cancelled()
    # Being stopped is no fault of the file.
    assert type(running.exception()) is MammolensError


def test_a_missing_model_is_wrong_usage(tmp_path):
    with Workers(tmp_path, cores=1) as workers, pytest.raises(UsageError, match="no model folder"):
        workers.submit(batch_jobs.process_id).result()


@pytest.mark.skipif(sys.platform != "linux", reason="a hung worker is killed by Linux itself")
def test_unguarded_script_runs_once_and_takes_its_workers_with_it(tmp_path):
    script, marker = tmp_path / "script.py", tmp_path / "pid"
    script.write_text(
        f"import sys; sys.path.append({str(Path(batch_jobs.__file__).parent)!r})\n"
        "open('runs', 'a').write('x')\n"
        "import batch_jobs\n"
        "from mammolens.batch.workers import Workers\n"
        "Workers(cores=1).submit(batch_jobs.hang, 'pid').result()\n"
    )
    with subprocess.Popen([sys.executable, script], cwd=tmp_path) as parent:
        try:
            pid = wait_for(lambda: marker.exists() and marker.read_text())
        finally:
            parent.kill()
    wait_for(lambda: not is_running(pid), 30)
    assert (tmp_path / "runs").read_text() == "x"
