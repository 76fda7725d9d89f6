"""mammolens serve"""

import getpass
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mammolens.cli.options import Device, Model
from mammolens.cli.terminal import say
from mammolens.extras import require


def command(
    target: Annotated[
        Path | None,
        typer.Argument(
            exists=True,
            metavar="[FOLDER or RESULTS]",
            help="Mammograms to analyse, or what predict wrote. Or drop files on the page.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            file_okay=False,
            help="The folder for reviews, uploads and exports. By default, in ./mammolens-review.",
        ),
    ] = None,
    reader: Annotated[
        str | None, typer.Option(help="Who reads. By default, your login name.")
    ] = None,
    blind: Annotated[
        bool, typer.Option("--blind", help="Hide all that the model says, and shuffle the cases.")
    ] = False,
    model: Model = None,
    device: Device = "cpu",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8470,
    host: Annotated[
        str,
        typer.Option(
            help="Any but a loopback address needs a token: MAMMOLENS_TOKEN or a new one."
        ),
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(help="A further name of this server, such as a proxy's.")
    ] = None,
) -> None:
    """Review and correct the marks in a browser, and serve the HTTP API."""
    require("review")
    from mammolens.batch.workers import Workers
    from mammolens.service.review import server
    from mammolens.service.review.guard import Access
    from mammolens.service.review.store import Reader

    who = Reader((reader or "").strip() or getpass.getuser(), blind)
    access = Access.of(host, allow_host or (), os.environ.get("MAMMOLENS_TOKEN"))
    folder = out or server.default_folder(target)
    with (
        server.listen(host, port) as listener,
        Workers(model, device, jobs=server.MOST_WORKERS) as workers,
        server.review_app(target, folder, who, workers, access) as app,
        suppress(KeyboardInterrupt),
    ):
        link = server.link(listener, access)
        say(f"The reviews of {who.name} are saved in {folder.resolve()}")
        say(f"Open {link} (Ctrl-C stops the server)")
        # Other users of this machine could read a token from the browser's command line.
        if sys.stdout.isatty() and not access.token:
            typer.launch(link)
        server.http_server(app).run([listener])
