import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import FastAPI, UploadFile
from fastapi.testclient import TestClient

from mammolens.service.review import guard
from mammolens.service.review.guard import Access, Guard


def guarded(access=None, analyse=lambda: None):
    """A client, with no socket, of a stand-in application behind the guard."""
    app = FastAPI()
    app.get("/")(lambda: "page")
    app.get("/api/cases")(lambda: "cases")

    @app.post("/api/predict")
    def predict(file: UploadFile):
        analyse()

    app.add_middleware(Guard, access=access or Access.of("127.0.0.1"))
    return TestClient(app, base_url="http://localhost:8470")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9000"}, 200),
        ({"Host": "[::1]:8470"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "other.example@localhost"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(headers, status):
    answer = guarded().get("/api/cases", headers=headers)
    assert (answer.status_code, answer.headers["cache-control"]) == (status, "no-store")


def test_only_a_loopback_server_goes_without_a_token():
    assert [Access.of(host).token for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    exposed = Access.of("0.0.0.0", token=""), Access.of(""), Access.of("::1", ["proxy.example"])
    assert len({access.token for access in exposed if len(access.token) > 30}) == 3


def test_token_opens_the_api_by_header_and_the_page_by_link():
    client = guarded(Access.of("0.0.0.0", ["Review.example"], "key"))
    for path in "/", "/api/cases", "/openapi.json", "/?token=wrong", "/?token=é":
        assert client.get(path).status_code == 401
    for host, status in ("review.example", 200), ("192.0.2.1:8470", 200), ("other.example", 403):
        headers = {"Authorization": "Bearer key", "Host": host}
        assert client.get("/api/cases", headers=headers).status_code == status
    assert client.get("/?token=key").url == "http://localhost:8470/"
    assert client.get("/api/cases").json() == "cases"


def test_upload_over_the_limit_is_refused_whether_or_not_it_states_its_length(monkeypatch):
    monkeypatch.setattr(guard, "MOST_UPLOAD_BYTES", 1000)
    client = guarded()
    assert client.post("/api/predict", files={"file": bytes(500)}).status_code == 200
    assert client.post("/api/predict", files={"file": bytes(1001)}).status_code == 413
    start = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    chunked = client.post("/api/predict", content=iter([start, bytes(2000)]), headers=headers)
    assert chunked.status_code == 413


def test_full_queue_turns_uploads_away_until_it_drains(monkeypatch):
    monkeypatch.setattr(guard, "MOST_UPLOADS_WAITING", 1)
    started, go_on = threading.Event(), threading.Event()
    with guarded(analyse=lambda: started.set() or go_on.wait(60)) as client:
        with ThreadPoolExecutor() as pool:
            first = pool.submit(client.post, "/api/predict", files={"file": b"a"})
            assert started.wait(60)
            second, other = client.post("/api/predict", files={"file": b"b"}), client.get("/")
            go_on.set()
        assert [r.status_code for r in (first.result(), second, other)] == [200, 429, 200]
        assert client.post("/api/predict", files={"file": b"c"}).status_code == 200
