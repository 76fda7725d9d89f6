"""mammolens node"""

from pathlib import Path
from typing import Annotated

import typer

from mammolens.cli.options import Device, Model, words
from mammolens.cli.terminal import say
from mammolens.errors import UsageError
from mammolens.extras import require

command = typer.Typer(rich_markup_mode=None)

_FOLDER = Path("mammolens-node")
Folder = Annotated[Path, typer.Argument(help="The node's folder.")]


@command.callback(invoke_without_command=True)
def run(
    context: typer.Context,
    out: Annotated[
        Path, typer.Option("--out", "-o", file_okay=False, help="A new folder, or a node's.")
    ] = _FOLDER,
    title: Annotated[str, typer.Option(help="The node's AE title.")] = "MAMMOLENS",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 11112,
    listen: Annotated[
        str, typer.Option(help="The IP address to listen on. Off loopback it needs --allow.")
    ] = "127.0.0.1",
    allow: Annotated[
        list[str] | None, typer.Option(help="A caller, as TITLE@ADDRESS; may be repeated.")
    ] = None,
    send_to: Annotated[
        str | None,
        typer.Option(help="A PACS, as TITLE@HOST:PORT. Without it nothing is sent anywhere."),
    ] = None,
    write: Annotated[
        str, typer.Option(help="Any of seg,sr,cad-sr,capture. With --send-to: sr,capture.")
    ] = "",
    quiet_seconds: Annotated[
        float, typer.Option(min=0, help="A study is whole after this long with no new image.")
    ] = 30,
    keep_hours: Annotated[
        float,
        typer.Option(min=0, help="Delete an image this long after its results are delivered."),
    ] = 24,
    min_free_gb: Annotated[
        float, typer.Option(min=0, help="Refuse images that would leave less of the disk free.")
    ] = 1,
    keep_tags: Annotated[
        list[str] | None, typer.Option(help="DICOM tags to copy into the tables.")
    ] = None,
    model: Model = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Cores to use. Default: all.")] = None,
    device: Device = "cpu",
) -> None:
    """Receive studies over DICOM, analyse them, and send the results to a PACS if told to."""
    if context.invoked_subcommand:
        return
    require("pacs")
    import logging
    import signal
    import time
    import warnings
    from contextlib import suppress

    from mammolens.batch.workers import Workers

    # The model loads while the rest is imported.
    with suppress(KeyboardInterrupt), Workers(model, device, workers) as pool:
        from mammolens.service.node.running import running_node
        from mammolens.service.node.settings import Caller, Destination, NodeSettings

        settings = NodeSettings(
            folder=out,
            title=title,
            address=listen,
            port=port,
            callers=tuple(map(Caller.parse, allow or ())),
            destination=None if send_to is None else Destination.parse(send_to),
            write=words(write.lower()),
            quiet_s=quiet_seconds,
            keep_hours=keep_hours,
            min_free_gb=min_free_gb,
            keep_tags=words(*keep_tags or ()),
        )
        # Only our own log is shown: the libraries' logs and warnings quote headers.
        warnings.simplefilter("ignore", UserWarning)
        handler, log = logging.StreamHandler(), logging.getLogger("mammolens")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with running_node(settings, pool):
            while True:
                time.sleep(1)


@command.command()
def status(
    folder: Folder = _FOLDER,
    as_json: Annotated[bool, typer.Option("--json", help="A line of JSON for each study.")] = False,
) -> None:
    """List the studies, and the state of their sends."""
    import json
    from dataclasses import asdict

    from mammolens.service.node.status import list_studies

    row = "{:<16}  {:<9}  {:<19}  {:>6}  {:>6}  {:>11}  {:>7}  {}".format
    studies = list(list_studies(folder))
    if not as_json:
        say(
            row("study", "state", "last image", "images", "failed", "unsupported", "on disk", "UID")
        )
    for s in studies:
        if as_json:
            say(json.dumps(asdict(s)))
            continue
        counts = s.images, s.failed, s.unsupported, s.on_disk
        say(row(s.study, s.state, s.last_received, *counts, s.study_uid))
        for sends in s.sends:
            fault = f" (attempt {sends.attempts}: {sends.fault})" if sends.fault else ""
            say(f"    {sends.count} {sends.kind} {sends.state}{fault}")


@command.command()
def give_up(
    kind: Annotated[str, typer.Argument(help="seg, sr, cad-sr or capture.")],
    folder: Folder = _FOLDER,
) -> None:
    """Stop retrying the failed sends of a kind that the PACS will not take."""
    from contextlib import closing

    from mammolens.outputs.dicom import KINDS
    from mammolens.service.node.ledger import Ledger

    if kind not in KINDS:
        raise UsageError(f"'{kind}' is no kind of object. Choose from {', '.join(KINDS)}.")
    with closing(Ledger(folder)) as ledger:
        say(f"{ledger.give_up(kind)} objects will not be sent. They stay in {folder / 'objects'}.")
