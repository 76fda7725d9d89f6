"""pynetdicom, set up for images of many megabytes."""

import socket
from functools import partial
from queue import Empty
from typing import Any

from pynetdicom import AE, _config
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.events import Event

_PDU_BYTES = 1 << 20
_PATIENCE_S = 120
_SOCKET_POLL_S, _RELEASE_POLL_S = 0.004, 0.02


def new_entity(title: str) -> AE:
    # Its log formats every message, whether or not anyone reads it.
    _config.LOG_HANDLER_LEVEL = "none"
    entity = AE(title.strip())
    entity.maximum_pdu_size = _PDU_BYTES
    entity.connection_timeout = 10
    entity.dimse_timeout = entity.network_timeout = _PATIENCE_S
    return entity


def tune(event: Event) -> None:
    """Without TCP_NODELAY each answer waits 40 ms. Without a timeout, a stalled peer holds on."""
    transport = event.assoc.dul.socket
    if transport and transport.socket:
        transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        transport.socket.settimeout(_PATIENCE_S)
        transport.recv = partial(_receive, transport.socket)  # type: ignore[assignment]


def poll_less(event: Event) -> None:
    """Each of a caller's two threads would look for work every millisecond."""
    association = event.assoc
    association.dul._run_loop_delay = _SOCKET_POLL_S
    association.dimse.get_msg = partial(_next_request, association.dimse)  # type: ignore[method-assign]


def _next_request(dimse: DIMSEServiceProvider, block: bool) -> Any:
    """A request is served at once. The end of the call is noticed when the wait is over."""
    try:
        return dimse.msg_queue.get(timeout=_RELEASE_POLL_S)
    except Empty:
        return None, None


def _receive(connection: socket.socket, nr_bytes: int) -> bytes:
    """In place of pynetdicom's, which reads 4 KB at a time and so doubles the cost of an image."""
    parts = []
    while nr_bytes and (part := connection.recv(min(nr_bytes, _PDU_BYTES))):
        parts.append(part)
        nr_bytes -= len(part)
    return b"".join(parts)


def hang_up(entity: AE) -> None:
    for association in entity.active_associations:
        if association.is_established:
            association.abort()
