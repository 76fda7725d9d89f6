"""All that `predict` does apart from analysing, on made-up results: python bookkeeping.py OUT N

speed.py runs this in a process of its own, to see its memory at an archive's size.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

from mammolens.batch.layout import Layout
from mammolens.batch.ledger import open_ledger
from mammolens.batch.summaries import write_summaries
from mammolens.mass import Mass
from mammolens.outputs.jsonl import to_line
from mammolens.result import Result

OUTLINE = tuple((100.5 + step, 100.5 + step * step % 97) for step in range(60))
CLEAR = Result("", "ok", None, 3328, 4084, "no mass", 0.0, (), "made up", 0.5, 0.5, 0.5)


def made_up(number: int, source: str) -> Result:
    """Four views to a study, and a mass in every third image."""
    side, view = "LR"[number % 2], ("CC", "MLO")[number // 2 % 2]
    result = replace(CLEAR, source=source, study=f"{number // 4:016x}", side=side, view=view)
    if number % 3:
        return result
    mass = Mass(0.5 + number % 499 / 1000, 0.8, (100, 100, 161, 198), OUTLINE)
    return replace(result, verdict="suspicious", suspicion=0.8 * mass.score, masses=(mass,))


def main(layout: Layout, count: int) -> None:
    sources = [f"archive/patient-{n // 4:07}/study/view-{n % 4}.dcm" for n in range(count)]
    times = [time.perf_counter()]
    with open_ledger(layout) as ledger:
        for number, source in enumerate(ledger.plan({}, sources)):
            result = made_up(number, source)
            ledger.append(result, to_line(result))
    times.append(time.perf_counter())
    with open_ledger(layout) as ledger:
        ledger.plan({}, sources)
    times.append(time.perf_counter())
    write_summaries(layout, ("csv", "report"), (), "")
    times.append(time.perf_counter())
    for step, start, end in zip(("record", "resume", "sum up"), times, times[1:], strict=False):
        print(f"{step} {end - start:.1f} s", end=", ")


if __name__ == "__main__":
    main(Layout(Path(sys.argv[1])), int(sys.argv[2]))
