"""Real DICOM peers on loopback, and small studies to give them."""

import json
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from functools import cache

from pydicom.uid import generate_uid

from mammolens.datasets.synthetic import draw_view, to_dicom

VIEWS = ("L", "CC"), ("L", "MLO"), ("R", "CC"), ("R", "MLO")
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, seconds=240):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 5):
        return True
    return False


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@cache
def _view(side, view):
    return draw_view(3, side=side, view=view, rows=400)


def new_study(folder, views=4):
    """Files with UIDs of their own, each with one large mass."""
    study, paths = generate_uid(), []
    for side, view in VIEWS[:views]:
        image = to_dicom(_view(side, view))
        image.StudyInstanceUID, image.SeriesInstanceUID = study, generate_uid()
        image.SOPInstanceUID = generate_uid()
        image.PatientName, image.PatientID = "Hidden^Name", "SECRET-7"
        paths.append(folder / f"{image.SOPInstanceUID}.dcm")
        image.save_as(paths[-1], enforce_file_format=True)
    return paths


class Orthanc:
    """An Orthanc that may be started late."""

    def __init__(self, program, folder):
        self.port, self._http = free_port(), free_port()
        self._program, self._configuration = program, folder / "orthanc.json"
        settings = {
            "StorageDirectory": str(folder / "orthanc"),
            "IndexDirectory": str(folder / "orthanc"),
            "DicomAet": "ORTHANC",
            "DicomPort": self.port,
            "HttpPort": self._http,
            "RemoteAccessAllowed": False,
        }
        self._configuration.write_text(json.dumps(settings))

    @contextmanager
    def running(self):
        with started(self._program, self._configuration, stderr=subprocess.DEVNULL):
            until(lambda: listens(self._http) and listens(self.port))
            yield self

    def get(self, path):
        with _DIRECT.open(f"http://127.0.0.1:{self._http}{path}", timeout=120) as answer:
            return answer.read()

    def json(self, path):
        return json.loads(self.get(path))
