"""A real review server on a free loopback port, in a thread of the tests' process.

PYTEST_DONT_REWRITE
"""

import threading
from contextlib import contextmanager

import httpx
import pytest
from browsing import PATIENCE_S

from mammolens.batch.workers import Workers
from mammolens.service.review import server
from mammolens.service.review.guard import Access
from mammolens.service.review.store import Reader

pytest_plugins = ["browsing"]


@pytest.fixture(scope="module")
def workers():
    with Workers(cores=1) as workers:
        yield workers


@pytest.fixture
def client(batch, workers, tmp_path):
    with serving(batch, tmp_path / "reviews", workers) as client:
        yield client


@contextmanager
def serving(target, folder, workers, name="Ada", blind=False, access=None):
    """Yield a client whose paths start below /api/. Its `page` is the address of the page."""
    reader, access = Reader(name, blind), access or Access()
    with (
        server.listen("127.0.0.1", 0) as listener,
        server.review_app(target, folder, reader, workers, access) as app,
    ):
        running = server.http_server(app)
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            with connected(server.link(listener, Access())) as client:
                yield client
        finally:
            running.should_exit = running.force_exit = True
            thread.join()


def connected(page):
    client = httpx.Client(base_url=f"{page}api/", timeout=PATIENCE_S, trust_env=False)
    client.page = page
    return client


def open_case(client, name):
    """The case that has a file of this name."""
    rows = client.get("cases").json()["rows"]
    [row] = [row for row in rows if any(source.endswith(name) for source in row["sources"])]
    return client.get(f"cases/{row['id']}").json()


def image_id(case, name):
    [key] = [key for key, image in case["images"].items() if image["source"].endswith(name)]
    return key


def marks_of(case, name):
    return case["review"]["images"][image_id(case, name)]["marks"]


def save(client, case, finish=False):
    for image in case["review"]["images"].values():
        image["reviewed"] |= finish
    return client.put(f"cases/{case['id']}/review", json=case["review"])
