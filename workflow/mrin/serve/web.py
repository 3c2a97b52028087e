"""The page, and the JSON calls that it makes. Each call is a POST whose body has the caller's key."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from aiohttp import web
from markupsafe import Markup
from msgspec import Meta, Struct

from mrin.logs.records import Index
from mrin.report.pages import render_file
from mrin.serve.actions import PageAction
from mrin.serve.folder import MAX_NAME_LENGTH, SessionFolder
from mrin.serve.guards import MAX_BODY_BYTES, own_pages_only, plain_errors
from mrin.serve.session import Session
from mrin.serve.unity import EditorAgent
from mrin.serve.uploads import uploaded_level

_PAGE = Path(__file__).resolve().parent / "page"

T = TypeVar("T")


class Invited(Struct, kw_only=True):
    invite: str = ""  # from the printed link


class Returning(Invited):
    name: str
    keys: Annotated[list[str], Meta(max_length=100)]  # of the sessions that this browser has had open


class Begin(Invited):
    name: str
    key: Annotated[str, Meta(min_length=24, max_length=64)]  # the page draws it, so a lost reply loses nothing


class Call(Struct):
    key: str


class Act(Call):
    actions: list[PageAction] = []


class Explain(Call):
    turn: Index
    addition: Index


class Upload(Call):
    name: str
    content: bytes  # in base 64


class Site:
    def __init__(self, sessions: SessionFolder, editor: EditorAgent, *, simulated: bool, invitation: str) -> None:
        """With an `invitation`, only those who have it can begin a session."""
        self._invitation = invitation
        self.follow_key = secrets.token_urlsafe(9)  # the Unity editor's level is as private as any other
        self._sessions, self._editor = sessions, editor
        self._page = render_file(
            _PAGE / "editor.html",
            own=lambda name: Markup((_PAGE / name).read_text(encoding="utf-8")),
            simulated=simulated,
            name_length=MAX_NAME_LENGTH,
            file_bytes=MAX_BODY_BYTES // 2,
        )

    def application(self, host: str) -> web.Application:
        app = web.Application(middlewares=[own_pages_only(host), plain_errors], client_max_size=MAX_BODY_BYTES)
        calls = [self.admit, self.returning, self.begin, self.act, self.explain, self.upload]
        calls += [self.editor_view, self.editor_explain]
        app.add_routes([web.get("/", self.page), *(web.post(f"/api/{call.__name__}", call) for call in calls)])
        return app

    async def page(self, _request: web.Request) -> web.Response:
        return web.Response(text=self._page, content_type="text/html")

    async def admit(self, request: web.Request) -> web.Response:
        self._check_invitation(await _body(request, Invited))
        return _reply({})

    async def returning(self, request: web.Request) -> web.Response:
        self._check_invitation(call := await _body(request, Returning))
        return _reply(self._sessions.unfinished(call.name, call.keys))

    async def begin(self, request: web.Request) -> web.Response:
        self._check_invitation(call := await _body(request, Begin))
        self._sessions.begin(call.name, call.key)
        return _reply({})

    async def act(self, request: web.Request) -> web.Response:
        """Do any number of actions, and reply with the session as it is after them."""
        arrived = time.time()
        call = await _body(request, Act)
        async with self._session(call) as session:
            refusals = await session.perform(call.actions, arrived)
            return _reply(session.view() | {"refusals": refusals})

    async def explain(self, request: web.Request) -> web.Response:
        call = await _body(request, Explain)
        async with self._session(call) as session:
            return _reply(await session.explain(call.turn, call.addition))

    async def upload(self, request: web.Request) -> web.Response:
        """Read a level file for the page, which then places its objects like any others."""
        call = await _body(request, Upload)
        async with self._session(call) as session:
            level = await asyncio.to_thread(uploaded_level, call.name, call.content)
            return _reply(level | {"earlier": await asyncio.to_thread(session.has_held, level["objects"])})

    async def editor_view(self, request: web.Request) -> web.Response:
        return _reply(self._followed(await _body(request, Call)).view())

    async def editor_explain(self, request: web.Request) -> web.Response:
        call = await _body(request, Explain)
        return _reply(await self._followed(call).explain(call.turn, call.addition))

    def _check_invitation(self, call: Invited) -> None:
        if self._invitation and not secrets.compare_digest(call.invite.encode(), self._invitation.encode()):
            raise web.HTTPForbidden(
                text="this address is incomplete or out of date. Open the whole link that you were sent"
            )

    def _followed(self, call: Call) -> EditorAgent:
        if not secrets.compare_digest(call.key.encode(), self.follow_key.encode()):
            raise web.HTTPNotFound(text="this link is out of date; `mrin serve` prints a new one at each start")
        return self._editor

    @asynccontextmanager
    async def _session(self, call: Call) -> AsyncIterator[Session]:
        session = self._sessions.find(call.key)
        if session is None:
            raise web.HTTPNotFound(text="this server has no session with that link")
        async with session.lock:
            if session.stale:
                session.load()
            yield session


async def _body(request: web.Request, kind: type[T]) -> T:
    return msgspec.json.decode(await request.read(), type=kind)


def _reply(content: object) -> web.Response:
    headers = {"Server-Time": f"{time.time():.3f}"}  # by which the page dates its actions
    return web.Response(body=msgspec.json.encode(content), content_type="application/json", headers=headers)
