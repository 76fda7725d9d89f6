"""mammolens compare"""

from pathlib import Path
from typing import Annotated

import typer

from mammolens.cli.evaluate import HitRule, check_hit_rule
from mammolens.cli.terminal import say
from mammolens.extras import require


def command(
    evaluations: Annotated[
        list[Path],
        typer.Argument(
            exists=True, help="Folders from evaluate or cross-validate; baseline first."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", file_okay=False, help="Write a report with plots here."),
    ] = None,
    hit_rule: HitRule = "iou-0.2",
) -> None:
    """Set evaluations side by side, with paired differences from the first."""
    require("evaluate")
    from mammolens.evaluation.comparison import FILES, compare, write_comparison
    from mammolens.evaluation.run import refuse_to_replace
    from mammolens.evaluation.wording import figure

    check_hit_rule(hit_rule)
    if out:
        refuse_to_replace(out, FILES)
    comparison = compare([path.parent if path.is_file() else path for path in evaluations])
    (baseline, first), *others = comparison.evaluations.items()
    for name, other in others:
        less = comparison.differences[name]
        rows = [["", baseline, name, "difference", "t-test over folds" * bool(less.t_tests)]]
        for key in comparison.figures(hit_rule):
            test = less.t_tests.get(key)
            chance = f"p {test.p:.3g}, corrected {test.corrected_p:.3g}" if test and test.t else ""
            values = (figure(each.metrics.get(key)) for each in (first, other))
            rows.append([key, *values, figure(less.figures.get(key), "+"), chance])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            say("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
        say(f"{name}: {less.note}\n" if less.note else "")
    for name, evaluation in comparison.evaluations.items():
        for statement in (evaluation.standing.statement, *evaluation.notes):
            say(f"{name}: {statement}")
    if out:
        write_comparison(comparison, out, hit_rule)
    say(f"The report is {out / 'report.html'}." if out else "For curves and box plots, add -o OUT.")
