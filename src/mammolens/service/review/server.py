"""The review server, put together and taken down."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from operator import attrgetter
from pathlib import Path
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI

from mammolens.batch.workers import Workers
from mammolens.errors import UsageError
from mammolens.outputs.worklist import short_id
from mammolens.service.review.api import make_app
from mammolens.service.review.catalogue import Catalogue
from mammolens.service.review.desk import Desk
from mammolens.service.review.guard import Access
from mammolens.service.review.intake import DATABASE, Intake, results_file
from mammolens.service.review.store import Reader, Store

# The four views of a study are decoded side by side.
MOST_WORKERS = 4


def default_folder(target: Path | None) -> Path:
    """Each target has its own reviews. They stay out of its folder, which may be read-only."""
    if target is None:
        return Path("mammolens-review", "uploads")
    results = results_file(target)
    path = (results.parent if results and results.name == "results.jsonl" else target).resolve()
    return Path("mammolens-review", f"{path.name[:40]}-{short_id(str(path))[:6]}")


@contextmanager
def review_app(
    target: Path | None, folder: Path, reader: Reader, workers: Workers, access: Access
) -> Iterator[FastAPI]:
    """The application over `target`, with its reviews, uploads and exports in `folder`."""
    workers.submit(attrgetter("version")).result()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        store, catalogue = stack.enter_context(closing(Store(folder / DATABASE))), Catalogue()
        intake = stack.enter_context(closing(Intake(catalogue, store, workers, folder)))
        intake.start(target)
        yield make_app(Desk(reader, catalogue, store, workers, folder), intake, access)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UsageError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Try another --port."
        ) from None
    # Otherwise a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def link(listener: socket.socket, access: Access) -> str:
    host, port = listener.getsockname()[:2]
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    query = f"?{urlencode({'token': access.token})}" if access.token else ""
    return f"http://{f'[{name}]' if ':' in name else name}:{port}/{query}"


def http_server(app: FastAPI) -> uvicorn.Server:
    """It keeps no access log, which would hold the token."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
