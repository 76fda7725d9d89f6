"""Who may ask, and how much. Every request passes here before its body is read."""

import hmac
import ipaddress
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_UPLOAD_BYTES = 200 * 2**20
MOST_JSON_BYTES = 4 * 2**20
MOST_UPLOADS_WAITING = 8

_UPLOAD_PATHS = ("/api/predict", "/api/images")
_COOKIE = "mammolens_token"
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


@dataclass(frozen=True, slots=True)
class Access:
    """The names that a request may call the server by, and the token that it must then bring."""

    names: frozenset[str] = frozenset({"localhost"})
    any_address: bool = False
    token: str | None = None

    @staticmethod
    def of(host: str, more_names: Sequence[str] = (), token: str | None = None) -> Access:
        """A server that other machines can reach, directly or by a proxy, always has a token."""
        names = {"localhost", *more_names}
        exposed = not _is_loopback(host)
        if exposed:
            names |= {host, socket.gethostname()}
        if exposed or more_names:
            token = token or secrets.token_urlsafe()
        return Access(frozenset(name.lower() for name in names), exposed, token or None)

    def answers_to(self, name: str) -> bool:
        """Another site can point its own name at this machine, but not an address."""
        by_address = self.any_address and _address(name) is not None
        return name in self.names or _is_loopback(name) or by_address


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._uploads = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request = HTTPConnection(scope)
        is_upload = scope["path"] in _UPLOAD_PATHS
        most = MOST_UPLOAD_BYTES if is_upload else MOST_JSON_BYTES
        try:
            self._refuse_strangers(request)
            if welcome := self._demand_token(request):
                return await welcome(scope, receive, send_privately)
            _refuse_over(most, int(request.headers.get("content-length", 0)))
            if is_upload and self._uploads >= MOST_UPLOADS_WAITING:
                busy = f"{self._uploads} files are waiting already. Send this one again shortly."
                raise HTTPException(429, busy, {"Retry-After": "2"})
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await answer(scope, receive, send_privately)
        self._uploads += is_upload
        try:
            return await self._app(scope, _at_most(most, receive), send_privately)
        finally:
            self._uploads -= is_upload

    def _refuse_strangers(self, request: HTTPConnection) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if "@" in host or not self._access.answers_to(name):
            raise HTTPException(403, "the server has no such name. Add it with --allow-host.")
        foreign = origin is not None and origin not in (f"http://{host}", f"https://{host}")
        # A link from elsewhere may open the page, but no other page may call the API.
        site = request.headers.get("sec-fetch-site", "none")
        if foreign or (request.scope["path"] != "/" and site not in ("none", "same-origin")):
            raise HTTPException(403, "requests from other sites' pages are refused.")

    def _demand_token(self, request: HTTPConnection) -> Response | None:
        """The answer to the link with the token, which moves that into a cookie."""
        token = self._access.token
        if token is None:
            return None
        if request.scope["path"] == "/" and _is(token, request.query_params.get("token")):
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(_COOKIE, token, httponly=True, samesite="lax")
            return welcome
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if _is(token, bearer) or _is(token, request.cookies.get(_COOKIE)):
            return None
        raise HTTPException(
            401,
            "this needs the token. Open the link that the server printed, or send the header "
            "'Authorization: Bearer TOKEN'.",
            {"WWW-Authenticate": "Bearer"},
        )


def _is(token: str, given: str | None) -> bool:
    return hmac.compare_digest(token.encode(), (given or "").encode())


def _at_most(most: int, receive: Receive) -> Receive:
    """A body sent in chunks states no length beforehand."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        _refuse_over(most, received)
        return message

    return counting


def _refuse_over(most: int, size: int) -> None:
    if size > most:
        raise HTTPException(413, f"this is over the limit of {most / 2**20:g} MB for one request.")


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return name == "localhost" or (address is not None and address.is_loopback)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
