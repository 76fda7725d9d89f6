import resource
import subprocess
import sys

import pytest

_PROGRAM = """
import resource
from pathlib import Path
from mammolens.training.heap import heap_kept

def pages_taken_by_a_step():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    b"x" * (200 << 20)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

def pages_held():
    return int(Path("/proc/self/statm").read_text().split()[1])

at_first = pages_held()
with heap_kept():
    first, second = pages_taken_by_a_step(), pages_taken_by_a_step()
given_back = pages_held()
pages_taken_by_a_step()
print(first, second, max(given_back, pages_held()) - at_first)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it tunes glibc")
def test_a_step_reuses_the_memory_of_the_last_and_the_end_gives_it_back():
    done = subprocess.run([sys.executable, "-c", _PROGRAM], capture_output=True, check=True)
    first, second, left = map(int, done.stdout.split())
    assert second < first / 10
    assert left * resource.getpagesize() < 20 << 20
