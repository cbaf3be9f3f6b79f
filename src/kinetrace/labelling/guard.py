"""Who may talk to the server: only its own page, in a browser that was given its address."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

HOST = "127.0.0.1"
PUBLIC = "/page"
"""The page's own scripts and styles lie there. They are the same for everyone, and need no token."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """
    Attributes
    ----------
    token
        Every request must have it.
    ticket
        Leads to the token once. A browser is started with this, since other users can read its command line.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app, self.token, self.ticket = app, secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._answerer(HTTPConnection(scope))(scope, receive, send_with_headers)

    def _answerer(self, request: HTTPConnection) -> ASGIApp:
        """Any port will do for the host, since a tunnel may have another. A site's name for this machine will not."""
        host, is_page = request.headers.get("host", ""), request.scope["type"] == "http"
        origin = request.headers.get("origin", f"http://{host}" if is_page else None)
        if host.partition(":")[0] not in (HOST, "localhost") or origin != f"http://{host}":
            refusal = "This server answers only its own page."
        elif _has(request, "token", self.token) or (is_page and request.scope["path"].startswith(f"{PUBLIC}/")):
            return self._app
        elif is_page and _has(request, "ticket", self.ticket):
            self.ticket = secrets.token_urlsafe(24)
            return RedirectResponse(f"/?token={self.token}")
        else:
            refusal = "Open the whole address that kinetrace label printed. It is a new one each time."
        return PlainTextResponse(refusal, 403) if is_page else WebSocketClose(1008)


def _has(request: HTTPConnection, name: str, secret: str) -> bool:
    return secrets.compare_digest(request.query_params.get(name, "").encode(), secret.encode())
