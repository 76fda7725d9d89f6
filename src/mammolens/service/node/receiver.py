"""C-ECHO and C-STORE. Success is answered only once the image and its record are on disk."""

import logging
import shutil
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from ipaddress import ip_address
from typing import cast

from pydicom import Dataset
from pydicom.filereader import read_dataset
from pydicom.tag import Tag
from pydicom.uid import UID
from pynetdicom import AllStoragePresentationContexts, evt
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.dsutils import encode_file_meta
from pynetdicom.events import Event, EventHandlerType
from pynetdicom.presentation import build_context
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import AssociationServer

from mammolens.errors import UsageError
from mammolens.imaging.dicom.decoding import TRANSFER_SYNTAXES
from mammolens.imaging.dicom.kinds import is_ours
from mammolens.imaging.dicom.parsing import parse
from mammolens.service.node.folder import IMAGES, make_durable, uncache
from mammolens.service.node.ledger import Ledger
from mammolens.service.node.network import hang_up, new_entity, poll_less, tune
from mammolens.service.node.settings import NodeSettings

SUCCESS, OUT_OF_RESOURCES, NOT_UNDERSTOOD = 0x0000, 0xA700, 0xC000

_LAST_TAG = Tag("StudyInstanceUID")
_CALLERS_AT_ONCE = 32

log = logging.getLogger(__name__)


class Receiver:
    def __init__(self, settings: NodeSettings, ledger: Ledger, arrived: Callable[[], None]) -> None:
        self._settings, self._ledger, self._arrived = settings, ledger, arrived
        # A PACS moves a study whole, and may give up at the first kind of object that is refused.
        classes = Verification, *(c.abstract_syntax for c in AllStoragePresentationContexts)
        self._contexts = [build_context(str(name), [*TRANSFER_SYNTAXES]) for name in classes]

    @contextmanager
    def listening(self) -> Iterator[int]:
        """Serve callers, each in a thread of its own, and yield the port."""
        settings = self._settings
        entity = new_entity(settings.title)
        entity.maximum_associations = _CALLERS_AT_ONCE
        entity.require_called_aet = bool(settings.callers)
        entity.add_supported_context(Verification)
        handlers: list[EventHandlerType] = [
            (evt.EVT_CONN_OPEN, tune),
            (evt.EVT_CONN_OPEN, poll_less),
            (evt.EVT_REQUESTED, self._greet),
            (evt.EVT_REJECTED, _log_rejection),
            (evt.EVT_C_STORE, self._store),
        ]
        try:
            started = entity.start_server(
                (settings.address, settings.port), block=False, evt_handlers=handlers
            )
        except OSError as error:
            raise UsageError(
                f"cannot listen on {settings.address}:{settings.port}: {error.strerror}. "
                "Choose another --port or --listen address."
            ) from None
        server = cast(AssociationServer, started)
        try:
            yield int(server.server_address[1])
        finally:
            server.shutdown()
            hang_up(entity)

    def _greet(self, event: Event) -> None:
        """Storage is offered only here, to a caller that is allowed."""
        association, callers = event.assoc, self._settings.callers
        title, address = _caller(event)
        if not callers or any(
            c.title == title and ip_address(address) in c.network for c in callers
        ):
            association.acceptor.supported_contexts = self._contexts
        else:
            # Permanent, by the service user: calling AE title not recognised.
            association.acse.send_reject(1, 1, 3)
            _log_rejection(event)
            association.kill()

    def _store(self, event: Event) -> int:
        # By its class, and not by its tags, lest a damaged image pass for a report.
        if "Image Storage" not in UID(event.context.abstract_syntax).name:
            return SUCCESS
        try:
            header = _start_of(event)
            if is_ours(header):
                return SUCCESS
            announced = cast(C_STORE, event.request).AffectedSOPInstanceUID
            uid = str(header.get("SOPInstanceUID") or announced)
            study = str(header.get("StudyInstanceUID") or uid)
        except Exception:  # pydicom trips over a damaged header in many ways.
            log.warning("Refused an image from %r: its header is damaged.", _caller(event)[0])
            return NOT_UNDERSTOOD
        try:
            if not self._ledger.is_repeat(study, uid):
                self._keep(event, study, uid)
        except (OSError, sqlite3.Error) as error:
            log.error("Refused an image from %r: %s", _caller(event)[0], error)
            return OUT_OF_RESOURCES
        return SUCCESS

    def _keep(self, event: Event, study: str, uid: str) -> None:
        settings, content = self._settings, _stream(event).getvalue()
        # The reserve leaves room for the results of the images that were accepted.
        if shutil.disk_usage(settings.folder).free - len(content) < settings.min_free_gb * 1e9:
            raise OSError(
                f"the disk of {settings.folder} is full, but for what --min-free-gb keeps."
            )
        # Nothing that a caller chooses becomes part of a path.
        file = f"{IMAGES}/{uuid.uuid4().hex}.dcm"
        path, admitted = settings.folder / file, False
        try:
            with path.open("xb") as out:
                out.writelines((bytes(128), b"DICM", encode_file_meta(event.file_meta), content))
            make_durable(path)
            uncache(path)
            send = settings.destination is not None
            admitted = self._ledger.admit(study, uid, file, settings.kinds, send)
        finally:
            if not admitted:
                path.unlink(missing_ok=True)
        self._arrived()


def _start_of(event: Event) -> Dataset:
    """Only as far as the study. What is damaged further on then fails within that study."""
    syntax, stream = UID(event.context.transfer_syntax), _stream(event)
    if syntax.is_deflated:
        return parse(BytesIO(event.encoded_dataset()), with_pixels=False)
    stream.seek(0)
    return read_dataset(
        stream,
        syntax.is_implicit_VR,
        syntax.is_little_endian,
        stop_when=lambda tag, *_: tag > _LAST_TAG,
    )


def _stream(event: Event) -> BytesIO:
    """The bytes as they came, with no copy made."""
    return cast(BytesIO, cast(C_STORE, event.request).DataSet)


def _caller(event: Event) -> tuple[str, str]:
    requestor = event.assoc.requestor
    title = requestor.primitive.calling_ae_title if requestor.primitive else ""
    # A server on "::" sees an IPv4 caller's address in IPv6 form.
    return title.strip(), str(requestor.address).removeprefix("::ffff:")


def _log_rejection(event: Event) -> None:
    request = event.assoc.requestor.primitive
    called = request.called_ae_title.strip() if request else ""
    log.warning("Turned away %r at %s, which called %r.", *_caller(event), called)
