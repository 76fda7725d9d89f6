import csv
import json
import logging
import os
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
import warnings
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

import highdicom as hd
import pydicom
import pytest
from dicom_peers import Orthanc, free_port, listens, new_study, started, until
from processes import starting_with
from pydicom import uid
from pynetdicom import AE, AllStoragePresentationContexts, evt
from shell_examples import run_shell, shell_examples
from typer.testing import CliRunner

from mammolens.batch.workers import Workers
from mammolens.cli import app
from mammolens.errors import UsageError
from mammolens.imaging.dicom.decoding import TRANSFER_SYNTAXES
from mammolens.outputs.jsonl import read_results
from mammolens.service.node.folder import claimed
from mammolens.service.node.running import running_node
from mammolens.service.node.settings import Caller, Destination, NodeSettings
from mammolens.service.node.status import list_studies

MAMMOGRAM = uid.DigitalMammographyXRayImageStorageForPresentation
BRISK = "--port 11112 --quiet-seconds 0 --workers 1 --min-free-gb 0"
STORED = Path(__file__).parent.parent / "stored" / "node-1.db"
# It fails as C code does, by a segmentation fault.
FAULTY_DECODER = """
import ctypes, numpy, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
sound = numpy.frombuffer

def faulty(content, *arguments, **options):
    if bytes(content[:4]) == b"boom":
        ctypes.string_at(0)
    return sound(content, *arguments, **options)

numpy.frombuffer = faulty
"""


@pytest.fixture(scope="module")
def workers():
    with Workers(cores=1) as pool:
        yield pool


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "node"


@pytest.fixture
def node(folder, workers):
    def start(pool=workers, **choices):
        choices = {"port": 0, "quiet_s": 0, "min_free_gb": 0} | choices
        return running_node(NodeSettings(folder, **choices), pool)

    return start


@pytest.fixture
def dcmtk(program):
    # pynetdicom installs scripts of the same names as DCMTK's network tools.
    tools = Path(program("dsrdump")).parent

    def run(tool, port, *arguments):
        command = [tools / tool, "127.0.0.1", port, *arguments]
        return subprocess.run(list(map(str, command)), capture_output=True, timeout=240).returncode

    return run


def store(port, *images):
    """The status of each C-STORE."""
    images = [i if isinstance(i, pydicom.Dataset) else pydicom.dcmread(i) for i in images]
    entity = AE()
    for sop_class in {image.SOPClassUID for image in images}:
        entity.add_requested_context(sop_class, uid.ExplicitVRLittleEndian)
    association = entity.associate("127.0.0.1", port)
    try:
        return [association.send_c_store(image).Status for image in images]
    finally:
        association.release()


@contextmanager
def pacs(answer=lambda _: 0, without=None, port=0):
    """A PACS that answers as it is told, and keeps every copy that it is offered."""
    copies = defaultdict(list)

    def keep(event):
        copies[event.request.AffectedSOPInstanceUID].append(event.encoded_dataset())
        return answer(event)

    entity = AE("PACS")
    classes = [c for c in AllStoragePresentationContexts if c.abstract_syntax != without]
    entity.supported_contexts = classes
    server = entity.start_server(("127.0.0.1", port), False, evt_handlers=[(evt.EVT_C_STORE, keep)])
    try:
        yield Destination("PACS", *server.server_address), copies
    finally:
        entity.shutdown()


def wait_for(folder, state, images):
    def reached():
        studies = list(list_studies(folder))
        whole = sum(study.images for study in studies) == images
        return whole and all(study.state == state for study in studies) and studies

    return until(reached)


def results(folder):
    return list(read_results(folder / "results.jsonl"))


def studies_table(folder):
    return list(csv.DictReader((folder / "studies.csv").read_text().splitlines()))


def files(folder):
    return sorted(folder.iterdir())


def command(*arguments):
    return CliRunner().invoke(app, ["node", *map(str, arguments)], catch_exceptions=False).output


def test_guide_leads_from_nothing_to_results_in_orthanc_and_pulls_old_studies(tmp_path, program):
    for name in "Orthanc", "dsrdump", "curl":
        program(name)
    *steps, _ = shell_examples("pacs.md")
    ports = {port: str(free_port()) for port in ("11112", "14242", "18042")}
    script = re.sub(r"(?m)^(mammolens node .*)--quiet-seconds 5", rf"\1{BRISK}", "".join(steps))
    said = run_shell(re.sub("|".join(ports), lambda port: ports[port[0]], script), tmp_path)
    assert "mammolens marks (research only)" in said and "not moved" not in said
    folder, pulled = tmp_path / "trial/mammolens-node", tmp_path / "trial/retrospective"
    # The study that was pulled held our own results too.
    assert len(files(pulled / "images")) == 4 and "AccessionNumber" in results(pulled)[0].tags
    assert [row["complete"] for row in studies_table(folder) + studies_table(pulled)] == ["yes"] * 2
    objects = list(map(pydicom.dcmread, tmp_path.glob("trial/orthanc-data/??/??/*")))
    assert len({o.StudyInstanceUID for o in objects}) == 1
    assert list(Counter(o.SOPClassUID for o in objects).values()) == [4] * 5
    outlines = {
        tuple(map(tuple, group.roi.value[:-1].tolist()))
        for report in objects
        if report.SOPClassUID == uid.ComprehensiveSRStorage
        for group in hd.sr.ComprehensiveSR.from_dataset(
            report
        ).content.get_planar_roi_measurement_groups()
    }
    assert outlines and outlines == {m.outline for r in results(folder) for m in r.masses}


def test_guides_example_for_a_hospital_is_sound():
    example = shell_examples("pacs.md")[-1]
    listen, allow, send_to = (
        re.findall(rf"--{name} (\S+)", example) for name in ("listen", "allow", "send-to")
    )
    callers, to = tuple(map(Caller.parse, allow)), Destination.parse(*send_to)
    settings = NodeSettings(Path(), address=listen[0], callers=callers, destination=to)
    assert [caller.network.num_addresses for caller in settings.callers] == [1, 256]


def test_results_wait_for_orthanc_and_images_go_once_delivered(
    node, folder, tmp_path, program, dcmtk, caplog
):
    caplog.set_level(logging.INFO, "mammolens")
    study, orthanc = new_study(tmp_path), Orthanc(program("Orthanc"), tmp_path)
    to = Destination("ORTHANC", "127.0.0.1", orthanc.port)
    with node(destination=to, keep_hours=0) as port:
        assert dcmtk("echoscu", port) == dcmtk("storescu", port, *study) == 0
        wait_for(folder, "retrying", 4)
        assert re.search(r"capture waiting .*cannot be reached", command("status", folder))
        assert len(files(folder / "images")) == 4
        with orthanc.running():
            until(lambda: not files(folder / "images") and not files(folder / "objects"))
            assert orthanc.json("/statistics")["CountInstances"] == 8
        assert dcmtk("storescu", port, *study) == 0
        assert files(folder / "images") == []
    assert json.loads(command("status", folder, "--json"))["state"] == "done"
    (row,) = studies_table(folder)
    assert (row["images"], row["complete"], len(results(folder))) == ("4", "yes", 4)
    shown = caplog.text + command("status", folder)
    written = "".join(path.read_text("latin-1") for path in folder.iterdir() if path.is_file())
    assert row["study"] in caplog.text and not re.search("Hidden|SECRET", shown + written)


def test_kills_lose_nothing_and_make_no_different_copy(folder, tmp_path, dcmtk):
    port, images = free_port(), new_study(tmp_path) + new_study(tmp_path)
    victims = []

    def answer(_):
        """The worst moment: the PACS has the object, and the node does not yet know."""
        while victims:
            victims.pop().kill()
        return 0

    with pacs(answer) as (to, copies):
        run = sys.executable, "-m", "mammolens", "node", "-o", folder, "--port", port
        run += "--send-to", to, "--quiet-seconds", 0, "--workers", 1, "--min-free-gb", 0
        with started(*run, "--quiet-seconds", 3600):
            until(lambda: listens(port))
            assert dcmtk("storescu", port, *images) == 0
        half_written = folder / "images" / f"{'0' * 32}.dcm"
        half_written.write_bytes(b"never acknowledged")
        with started(*run) as process:
            victims.append(process)
            process.wait(240)
        with started(*run, stderr=subprocess.PIPE, text=True) as process:
            until(lambda: listens(port))
            wait_for(folder, "done", 8)
            process.terminate()
            log = process.communicate(timeout=240)[1]
    assert (
        process.returncode == 0 and "Traceback" not in log and not re.search("Hidden|SECRET", log)
    )
    assert [r.status for r in results(folder)] == ["ok"] * 8
    assert len(copies) == len(files(folder / "objects")) == 16 and not half_written.exists()
    assert max(map(len, copies.values())) > 1
    assert all(len(set(offered)) == 1 for offered in copies.values())


def test_image_is_flushed_before_it_is_acknowledged(node, folder, tmp_path, monkeypatch):
    flushed, fsync = [], os.fsync
    with node() as port:
        monkeypatch.setattr(
            os, "fsync", lambda fd: (flushed.append(os.fstat(fd).st_ino), fsync(fd))
        )
        assert store(port, *new_study(tmp_path, 1)) == [0]
        (image,) = files(folder / "images")
        assert flushed == [image.stat().st_ino, image.parent.stat().st_ino]


def test_study_is_held_until_it_is_quiet_and_a_late_view_joins_it(node, folder, tmp_path):
    *first, late = new_study(tmp_path)
    with pacs() as (to, copies):
        with node(destination=to, write=("sr",), quiet_s=3600) as port:
            store(port, *first)
            wait_for(folder, "gathering", 3)
        assert not copies and results(folder) == []
        with node(destination=to, write=("sr",)) as port:
            wait_for(folder, "done", 3)
            store(port, late, *first)
            wait_for(folder, "done", 4)
    assert [len(offered) for offered in copies.values()] == [1] * 4
    assert [row["images"] for row in studies_table(folder)] == ["4"]


def test_what_came_without_a_destination_is_never_sent(node, folder, tmp_path):
    with node(write=("sr",), quiet_s=3600) as port:
        store(port, *new_study(tmp_path, 1))
    with pacs() as (to, copies), node(destination=to, keep_hours=0):
        until(lambda: not files(folder / "images"))
    assert not copies and len(files(folder / "objects")) == 1


def test_each_kind_is_delivered_or_retried_alone(node, folder, tmp_path):
    def answer(event):
        return 0xA900 if event.request.AffectedSOPClassUID == uid.MammographyCADSRStorage else 0

    with (
        pacs(answer, without=uid.SecondaryCaptureImageStorage) as (to, _),
        node(destination=to, write=("sr", "cad-sr", "capture"), keep_hours=0) as port,
    ):
        store(port, *new_study(tmp_path, 1))
        for line in "1 sr sent", "1 cad-sr waiting .*0xA900", "1 capture waiting .*not accept":
            until(lambda line=line: re.search(line, command("status", folder)))
        assert len(files(folder / "images")) == 1
        for kind in "cad-sr", "capture":
            assert command("give-up", kind, folder).startswith("1 objects")
        until(lambda: not files(folder / "images"))
    assert {path.suffixes[0] for path in files(folder / "objects")} == {".cad-sr", ".capture"}


def test_damaged_image_fails_in_its_study_until_a_sound_copy_comes(node, folder, tmp_path):
    sound, other = new_study(tmp_path, 2)
    damaged = pydicom.dcmread(sound)
    damaged.PixelData = damaged.PixelData[:5000]
    with pacs() as (to, copies):
        with node(destination=to, write=("cad-sr",)) as port:
            for _ in range(2):
                assert store(port, damaged, other) == [0, 0]
                assert wait_for(folder, "done", 2)[0].failed == 1
        assert studies_table(folder)[0]["complete"] == "no"
        assert [b"NOT ANALYSED" in copy for (copy,) in copies.values()] == [True, False]
        with node(destination=to, write=("cad-sr",)) as port:
            store(port, sound)
            wait_for(folder, "done", 2)
    assert [r.status for r in results(folder)] == ["ok", "ok"] and len(copies) == 3


def test_file_that_crashes_a_decoder_fails_alone(node, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", starting_with(FAULTY_DECODER, tmp_path / "site")["PYTHONPATH"])
    deadly, sound = map(pydicom.dcmread, new_study(tmp_path, 2))
    deadly.PixelData = b"boom" + deadly.PixelData[4:]
    with Workers("region-growing", cores=1) as pool, node(pool, write=("cad-sr",)) as port:
        store(port, deadly, sound)
        wait_for(folder, "done", 2)
    crashed, other = results(folder)
    assert (crashed.status, crashed.side, other.status) == ("error", "L", "ok")
    assert "crashed (status -11)" in crashed.message
    assert [row["complete"] for row in studies_table(folder)] == ["no"]
    assert sum(b"NOT ANALYSED" in path.read_bytes() for path in files(folder / "objects")) == 1


def test_full_disk_gets_a_refusal_and_the_node_recovers(node, folder, tmp_path):
    (image,), limits = new_study(tmp_path, 1), resource.getrlimit(resource.RLIMIT_FSIZE)
    with node(min_free_gb=1e9) as port:
        assert store(port, image) == [0xA700]
    with node() as port:
        resource.setrlimit(resource.RLIMIT_FSIZE, (image.stat().st_size // 2, limits[1]))
        try:
            assert store(port, image) == [0xA700]
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert files(folder / "images") == []
        assert store(port, image) == [0]
        wait_for(folder, "done", 1)


def test_folder_is_claimed_without_writing(folder):
    """So a node starts on a full disk, and can delete what it has delivered."""
    with claimed(folder):
        assert [path.stat().st_size for path in files(folder)] == [0]


def test_disk_fault_while_writing_results_is_not_the_images_failure(node, folder, tmp_path, caplog):
    with node(write=("sr",)) as port:
        (folder / "objects").rmdir()
        (folder / "objects").write_text("in the way")
        store(port, *new_study(tmp_path, 1))
        until(lambda: "to be tried again" in caplog.text)
        (folder / "objects").unlink()
        assert wait_for(folder, "done", 1)[0].failed == 0
    assert len(files(folder / "objects")) == 1


def test_every_syntax_that_we_decode_is_accepted(node, folder, tmp_path, program, dcmtk):
    entity = AE()
    for syntax in TRANSFER_SYNTAXES:
        entity.add_requested_context(MAMMOGRAM, syntax)
    conversions = ("dcmcjpeg", "-xs"), ("dcmcjpls", "-xt"), ("dcmcrle", "-xr"), ("cp", "-xd")
    with node() as port:
        association = entity.associate("127.0.0.1", port)
        assert len(association.accepted_contexts) == len(TRANSFER_SYNTAXES)
        association.release()
        for image, (tool, offer) in zip(new_study(tmp_path), conversions, strict=True):
            subprocess.run([program(tool), image, tmp_path / "packed.dcm"], check=True)
            assert dcmtk("storescu", port, offer, tmp_path / "packed.dcm") == 0
        wait_for(folder, "done", 4)
    stored = {pydicom.dcmread(p).file_meta.TransferSyntaxUID for p in files(folder / "images")}
    assert len(stored) == 4 and [r.status for r in results(folder)] == ["ok"] * 4


def test_uid_never_becomes_a_path(node, folder, tmp_path):
    image = pydicom.dcmread(new_study(tmp_path, 1)[0])
    before = {*tmp_path.iterdir(), folder}
    with warnings.catch_warnings(action="ignore"), node(write=("sr",)) as port:
        image.SOPInstanceUID = image.StudyInstanceUID = image.SeriesInstanceUID = "../../escaped"
        assert store(port, image) == [0]
        wait_for(folder, "done", 1)
    assert set(tmp_path.iterdir()) == before and not list(tmp_path.rglob("*escaped*"))
    assert results(folder)[0].status == "ok"


def test_only_listed_callers_get_in(node, dcmtk):
    callers = Caller.parse("PACS@127.0.0.1"), Caller.parse("ELSEWHERE@127.0.0.2")
    with node(callers=callers) as port:
        assert dcmtk("echoscu", port, "-aet", "PACS", "-aec", "MAMMOLENS") == 0
        for calling, called in ("STRANGER", "MAMMOLENS"), ("ELSEWHERE", "MAMMOLENS"), ("PACS", "X"):
            assert dcmtk("echoscu", port, "-aet", calling, "-aec", called) != 0


@pytest.mark.parametrize(
    ("make", "way_out"),
    [
        (lambda: NodeSettings(Path(), address="0.0.0.0"), "--allow"),
        (lambda: NodeSettings(Path(), address="pacs-host"), "IP address"),
        (lambda: NodeSettings(Path(), title="A TITLE THAT IS TOO LONG"), "16"),
        (lambda: NodeSettings(Path(), write=("pdf",)), "cad-sr"),
        (lambda: NodeSettings(Path(), write=("seg",), destination=Destination("A", "b", 1)), "sr"),
        (lambda: Caller.parse("PACS"), "PACS@10.1.2.3"),
        (lambda: Destination.parse("ORTHANC@host"), "port"),
    ],
)
def test_unsafe_or_mistyped_settings_are_refused(make, way_out):
    with pytest.raises(UsageError, match=way_out):
        make()


def test_folder_holds_one_node_and_no_files_of_others(node, folder, tmp_path, workers):
    with node(), pytest.raises(UsageError, match="another node"), node():
        pass
    (tmp_path / "results.jsonl").write_text("mine")
    with pytest.raises(UsageError, match="other files"):
        running_node(NodeSettings(tmp_path, port=0), workers).__enter__()
    assert (tmp_path / "results.jsonl").read_text() == "mine"


def test_stored_database_opens_and_a_newer_one_is_refused(node, folder):
    folder.mkdir()
    shutil.copy(STORED, folder / "node.db")
    with node():
        (study,) = list_studies(folder)
    assert (study.state, study.images, study.sends[0].state) == ("done", 1, "sent")
    assert results(folder)[0].verdict == "no mass"
    with closing(sqlite3.connect(folder / "node.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UsageError, match="Upgrade"), node():
        pass
