"""What every request must pass: Host, Origin, account and size."""

from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from funduscope.server.assets import ASSETS
from funduscope.server.sign_in import SESSION_PATH, SignIn

MAX_UPLOAD = 100_000_000
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
TOO_LARGE = f"The upload is larger than {MAX_UPLOAD // 10**6} MB, which is the limit."
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _is_public(request: Request) -> bool:
    """What a stranger needs to sign in, or someone whose session has ended to sign out."""
    path = request.scope["path"]
    return path in ASSETS or (path == SESSION_PATH and request.method in ("POST", "DELETE"))


@dataclass
class Guard:
    app: ASGIApp
    sign_in: SignIn
    hosts: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_UPLOAD:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            request = Request(scope)
            self._check_headers(request.headers)
            if not _is_public(request):
                scope["user"] = await self.sign_in.identify(request)
        except HTTPException as refusal:
            return await JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)(
                scope, receive, marked
            )
        return await self.app(scope, counted, marked)

    def _check_headers(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in self.hosts:
            raise HTTPException(400, "The server does not answer to this host name; start it with --name.")
        origin = headers.get("origin")
        embedded = (
            headers.get("sec-fetch-site") in ("cross-site", "same-site")
            and headers.get("sec-fetch-mode") != "navigate"
        )
        if embedded or origin not in (None, f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Requests from other sites are refused.")
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > MAX_UPLOAD:
            raise HTTPException(413, TOO_LARGE)
