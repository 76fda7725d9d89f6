"""What an engineer chooses for a node."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path

from mammolens.errors import UsageError
from mammolens.imaging.dicom.facts import check_tags
from mammolens.outputs.dicom import KINDS

_DEFAULT_KINDS = ("sr", "capture")


@dataclass(frozen=True, slots=True)
class Caller:
    """An application that may send images, and where it calls from."""

    title: str
    network: IPv4Network | IPv6Network

    @staticmethod
    def parse(text: str) -> Caller:
        title, _, address = text.rpartition("@")
        try:
            return Caller(_title(title), ip_network(address.strip(), strict=False))
        except UsageError, ValueError:
            raise UsageError(
                f"'{text}' is no caller. Give an AE title and an IP address or network, "
                "as in PACS@10.1.2.3 or PACS@10.1.2.0/24."
            ) from None


@dataclass(frozen=True, slots=True)
class Destination:
    title: str
    host: str
    port: int

    @staticmethod
    def parse(text: str) -> Destination:
        match = re.fullmatch(r"(.+)@\[?([\w.:-]+?)\]?:([0-9]{1,5})", text.strip())
        if not match or not 0 < int(match[3]) < 65536:
            raise UsageError(
                f"'{text}' is no destination. Give an AE title, a host and a port, "
                "as in ORTHANC@127.0.0.1:4242."
            )
        return Destination(_title(match[1]), match[2], int(match[3]))

    def __str__(self) -> str:
        return f"{self.title}@{self.host}:{self.port}"


@dataclass(frozen=True, slots=True)
class NodeSettings:
    folder: Path
    title: str = "MAMMOLENS"
    address: str = "127.0.0.1"
    port: int = 11112
    callers: tuple[Caller, ...] = ()
    destination: Destination | None = None
    write: tuple[str, ...] = ()
    quiet_s: float = 30
    keep_hours: float = 24
    min_free_gb: float = 1
    keep_tags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _title(self.title)
        check_tags(self.keep_tags)
        try:
            local = self.address == "localhost" or ip_address(self.address).is_loopback
        except ValueError:
            raise UsageError(
                f"'{self.address}' is no IP address. Give one of this machine's, or 0.0.0.0."
            ) from None
        if not local and not self.callers:
            raise UsageError(
                f"other machines can reach {self.address}, so list who may call: "
                "add --allow TITLE@ADDRESS for each."
            )
        if unknown := [kind for kind in self.write if kind not in KINDS]:
            raise UsageError(f"a node cannot write '{unknown[0]}'. Choose from {', '.join(KINDS)}.")
        if self.destination and set(self.write) == {"seg"}:
            raise UsageError(
                "a Segmentation cannot tell a failed image from one with no mass. "
                "Send sr, cad-sr or capture with it."
            )

    @property
    def kinds(self) -> tuple[str, ...]:
        """The DICOM objects to make. Without a destination there are none unless asked for."""
        return self.write or (_DEFAULT_KINDS if self.destination else ())


def _title(text: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", text.strip()):
        raise UsageError(f"'{text}' is no AE title: use 1 to 16 ASCII characters, no backslash.")
    return text.strip()
