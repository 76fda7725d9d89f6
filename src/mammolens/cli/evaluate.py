"""mammolens evaluate"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mammolens.cli.options import Device
from mammolens.cli.terminal import progress, say
from mammolens.errors import UsageError
from mammolens.extras import require

if TYPE_CHECKING:
    from mammolens.datasets.case import Case
    from mammolens.evaluation.answers import Analyse
    from mammolens.evaluation.record import Evaluation
    from mammolens.result import Result

Manifest = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A manifest.")]
HitRule = Annotated[
    str, typer.Option(help="The rule to lead with: iou-0.2, iou-0.5, centre-overlap or centre.")
]


def command(
    manifest: Manifest,
    out: Annotated[Path, typer.Option("--out", "-o", file_okay=False, help="The report's folder.")],
    split: Annotated[str, typer.Option(help="test, val, train or all.")] = "test",
    model: Annotated[
        str | None,
        typer.Option(
            help="Run a model: a folder, a run, region-growing, or shipped (the default)."
        ),
    ] = None,
    results: Annotated[
        Path | None, typer.Option(exists=True, help="Score a results.jsonl in place of a model.")
    ] = None,
    masks: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Score a folder of predicted masks."),
    ] = None,
    made_by: Annotated[
        str | None,
        typer.Option(help="The model behind --results or --masks, so that leaks can be found."),
    ] = None,
    leave_out_seen: Annotated[
        bool, typer.Option("--leave-out-seen", help="Drop patients whom the model has met.")
    ] = False,
    by: Annotated[
        list[str] | None,
        typer.Option(help="Report by every value of this column; may be repeated."),
    ] = None,
    hit_rule: HitRule = "iou-0.2",
    device: Device = "cpu",
) -> None:
    """Measure a model, stored results or another tool's masks against a manifest."""
    require("evaluate")
    from mammolens.analysis.model_folder import find_model, read_card
    from mammolens.evaluation.groups import column_names
    from mammolens.evaluation.independence import vet
    from mammolens.evaluation.run import FILES, evaluate, refuse_to_replace
    from mammolens.evaluation.selection import select
    from mammolens.evaluation.stored_masks import stored_masks
    from mammolens.evaluation.stored_results import store_results, stored_results

    if sum(given is not None for given in (model, results, masks)) > 1:
        raise UsageError("give only one of --model, --results and --masks.")
    if made_by and not (results or masks):
        raise UsageError("--made-by goes with --results or --masks. To run a model, use --model.")
    check_hit_rule(hit_rule)
    refuse_to_replace(out, FILES if results or masks else (*FILES, "results.jsonl"))
    selection = select(manifest, split)
    column_names(selection.cases, by or ())
    if results and results.is_dir():
        inside = results / "results.jsonl"
        results, masks = (inside, None) if inside.exists() else (None, results)
    if stored := results or masks:
        answers = (stored_results if results else stored_masks)(stored, selection, made_by)
        selection, standing = vet(selection, answers.card, leave_out_seen)
    else:
        selection, standing = vet(selection, read_card(find_model(model)), leave_out_seen)
        with progress() as watch:
            store_results(out / "results.jsonl", analysing(watch, device)(model, selection.cases))
        answers = stored_results(out / "results.jsonl", selection)
    summarise(evaluate(selection, answers, out, by or (), hit_rule, standing), out, hit_rule)


def check_hit_rule(name: str) -> None:
    from mammolens.evaluation.matching import HIT_RULES

    if name not in HIT_RULES:
        raise UsageError(f"no hit rule is called '{name}'. Choose from: {', '.join(HIT_RULES)}.")


def analysing(watch: Callable[[str, float, str], None], device: str = "cpu") -> Analyse:
    """Runs models in worker processes, where a crash costs one image."""
    from mammolens.batch.options import Options
    from mammolens.batch.pipeline import analyse_files

    def analyse(model: str | Path | None, cases: Sequence[Case]) -> Iterator[Result]:
        options = Options(model, min_score=0, device=device)
        for done, result in enumerate(analyse_files((case.image for case in cases), options), 1):
            yield result
            watch("Analysing", done / len(cases), "")

    return analyse


def summarise(evaluation: Evaluation, out: Path, hit_rule: str = "iou-0.2") -> None:
    """Show the main figures with all that qualifies them. Exit 1 if an image had no answer."""
    from mammolens.evaluation.wording import figure, main_figures

    metrics = evaluation.metrics
    counts = ", ".join(f"{metrics[n].value:.0f} {n}" for n in ("images", "patients", "masses"))
    say(f"{evaluation.method} on {evaluation.data_set}, {evaluation.split}: {counts}")
    say(f"{evaluation.standing.statement}\n")
    for name in main_figures(hit_rule):
        if name in metrics:
            say(f"  {name:<28} {figure(metrics[name])}")
    say("".join(f"\nNote: {note}" for note in evaluation.notes))
    say(f"The report is {out / 'report.html'}, and every figure is in {out / 'metrics.json'}.")
    if metrics["not_analysed"].value:
        raise typer.Exit(1)
