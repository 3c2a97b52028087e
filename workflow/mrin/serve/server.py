"""Both listeners, from opening their ports to closing them."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from aiohttp import web
from yarl import URL

from mrin.errors import InputError
from mrin.serve.conditions import Allocation
from mrin.serve.folder import SessionFolder
from mrin.serve.invitation import invitation_of
from mrin.serve.live import LiveRun
from mrin.serve.unity import EditorAgent
from mrin.serve.web import Site

LOOPBACK = "127.0.0.1"


class Ports(NamedTuple):
    host: str
    page: socket.socket
    editor: socket.socket | None  # only Mario has the Unity editor
    public: bool  # whether other machines can reach the page


class Addresses(NamedTuple):
    page: str
    follow: str
    editor_port: int | None


def open_ports(host: str, port: int, editor_port: int | None) -> Ports:
    """The editor's is always on loopback: it connects nowhere else, and its protocol has no keys."""
    page = _listen(host, port, "--port")
    try:
        public = not ip_address(page.getsockname()[0]).is_loopback
        return Ports(
            host, page, None if editor_port is None else _listen(LOOPBACK, editor_port, "--editor-port"), public
        )
    except InputError:
        page.close()
        raise


@asynccontextmanager
async def serving(run: LiveRun, ports: Ports, *, logs: Path, allocation: Allocation) -> AsyncIterator[Addresses]:
    editor = EditorAgent(run, allocation.conditions[0])  # it never says who is designing, so nothing is learned
    sessions, invitation = SessionFolder(logs, run, allocation), invitation_of(logs) if ports.public else ""
    site = Site(sessions, editor, simulated=run.simulated, invitation=invitation)
    runner = web.AppRunner(site.application(ports.host), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, ports.page).start()
        async with await asyncio.start_server(editor.answer, sock=ports.editor) if ports.editor else nullcontext():
            host = socket.gethostname() if ports.host in ("", "0.0.0.0", "::") else ports.host
            page = URL.build(scheme="http", host=host, port=ports.page.getsockname()[1], path="/")
            link = page.with_query(invite=invitation) if invitation else page
            yield Addresses(
                str(link), f"{page}#follow={site.follow_key}", ports.editor.getsockname()[1] if ports.editor else None
            )
    finally:
        await runner.cleanup()


def _listen(host: str, port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use. Stop what uses it, or choose another {option}") from None
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
