"""C-STORE to the PACS. An object is made once, so every attempt carries the same content."""

import logging
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from pydicom.errors import InvalidDicomError
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import evt
from pynetdicom.association import Association
from pynetdicom.presentation import build_context
from pynetdicom.status import code_to_category

from mammolens.service.node.ledger import Ledger, ResultObject
from mammolens.service.node.network import hang_up, new_entity, tune
from mammolens.service.node.settings import Destination

_BATCH = 64
# While images wait, objects gather for this long: a call costs more than the objects in it.
_GATHER_S = 5
_DUPLICATE = 0x0111
# A PACS that is down is asked again soon. One that refuses an object is not flooded with it.
_LONGEST_WAIT_S, _LONGEST_WAIT_AFTER_REFUSAL_S = 30, 1800

log = logging.getLogger(__name__)


class Sender:
    def __init__(self, folder: Path, ledger: Ledger, title: str, destination: Destination) -> None:
        self._folder, self._ledger, self._destination = folder, ledger, destination
        self._entity = new_entity(title)
        self._stopped = threading.Event()
        self._gathering_until = 0.0

    def send_due(self) -> None:
        if time.monotonic() < self._gathering_until and self._ledger.unanalysed(1):
            return
        while not self._stopped.is_set() and (objects := self._ledger.due(_BATCH)):
            self._gathering_until = time.monotonic() + _GATHER_S
            if not self._send(objects):
                return

    def stop(self) -> None:
        self._stopped.set()
        hang_up(self._entity)

    def _send(self, objects: Sequence[ResultObject]) -> bool:
        """Send over one association. False if there was none."""
        syntaxes = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]
        contexts = [build_context(name, [*syntaxes]) for name in {o.sop_class for o in objects}]
        to = self._destination
        try:
            association = self._entity.associate(
                to.host, to.port, contexts, to.title, evt_handlers=[(evt.EVT_CONN_OPEN, tune)]
            )
        except OSError as error:
            self._postpone(objects, f"{to} cannot be reached: {error}", _LONGEST_WAIT_S)
            return False
        if not association.is_established:
            self._postpone(objects, f"{to} {_why_not(association)}", _LONGEST_WAIT_S)
            return False
        try:
            for result_object in objects:
                if association.is_established:
                    self._store(association, result_object)
        finally:
            association.release()
        return True

    def _store(self, association: Association, item: ResultObject) -> None:
        to, longest_s = self._destination, _LONGEST_WAIT_AFTER_REFUSAL_S
        if all(c.abstract_syntax != item.sop_class for c in association.accepted_contexts):
            self._postpone([item], f"{to} does not accept this kind of object", longest_s)
            return
        try:
            status = association.send_c_store(self._folder / item.file).get("Status")
        except OSError, ValueError, AttributeError, InvalidDicomError:
            self._postpone([item], f"{item.file} is missing or damaged", longest_s)
            return
        except RuntimeError:  # The association ended a moment ago.
            status = None
        if status is None:
            association.abort()
            self._postpone([item], f"{to} did not answer", _LONGEST_WAIT_S)
        elif status == _DUPLICATE or code_to_category(status) in ("Success", "Warning"):
            self._ledger.sent(item)
        else:
            # The PACS's own comment may name the patient.
            self._postpone([item], f"{to} refused it with status 0x{status:04X}", longest_s)

    def _postpone(self, objects: Sequence[ResultObject], fault: str, longest_s: float) -> None:
        self._ledger.postpone(objects, fault, longest_s)
        kinds = ", ".join(sorted({o.kind for o in objects}))
        log.warning("Will try %d again (%s): %s.", len(objects), kinds, fault)


def _why_not(association: Association) -> str:
    if association.is_rejected:
        return "rejected the call; check the AE titles on both sides"
    if association.rejected_contexts:
        return "does not accept this kind of object"
    return "cannot be reached"
