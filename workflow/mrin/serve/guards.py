"""What every request to the page's server must pass, and how a refusal is worded."""

import ipaddress
import logging
import socket

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from mrin.errors import InputError

MAX_BODY_BYTES = 2**20

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}
_log = logging.getLogger(__name__)


def own_pages_only(host: str) -> Middleware:
    """Refuse what another site's page sends, also where that site has pointed its name at this machine."""
    names = {"localhost", host.lower(), socket.gethostname().lower()}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _is_own_host(request, names):
            raise web.HTTPForbidden(text="open this server by its address, or by the name given to --host")
        origin = request.headers.get("Origin", f"http://{request.host}")
        site = request.headers.get("Sec-Fetch-Site", "none")
        is_link = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
        if origin != f"http://{request.host}" or not (site in ("none", "same-origin") or is_link):
            raise web.HTTPForbidden(text="requests from another site’s page are refused")
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="the body must be application/json")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    return guard


@web.middleware
async def plain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (InputError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except OSError as error:
        _log.error("A session cannot be saved: %s", error)
        raise web.HTTPServiceUnavailable(text=f"the server cannot save: {error.strerror}") from None


def _is_own_host(request: web.Request, names: set[str]) -> bool:
    try:
        host = request.url.host or ""
        return host in names or bool(ipaddress.ip_address(host))
    except ValueError:
        return False
