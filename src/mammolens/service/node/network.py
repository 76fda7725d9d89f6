"""pynetdicom, set up for images of many megabytes."""

import socket
from functools import partial

from pynetdicom import AE, _config
from pynetdicom.events import Event

_PDU_BYTES = 1 << 20
_PATIENCE_S = 120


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
        transport.recv = partial(_receive, transport.socket)  # type: ignore[method-assign]


def _receive(connection: socket.socket, nr_bytes: int) -> bytearray:
    """In place of pynetdicom's, which reads 4 KB at a time and so doubles the cost of an image."""
    data = bytearray()
    while len(data) < nr_bytes and (part := connection.recv(min(nr_bytes - len(data), _PDU_BYTES))):
        data += part
    return data


def hang_up(entity: AE) -> None:
    for association in entity.active_associations:
        if association.is_established:
            association.abort()
