"""The page, and the JSON calls that it makes. Each call is a POST whose body has the caller's key."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from aiohttp import web
from markupsafe import Markup
from msgspec import Struct

from mrin.errors import InputError
from mrin.levels.level import Object, checked_object
from mrin.levels.sprites import GRID_WIDTH
from mrin.report.pages import render_file
from mrin.serve.folder import MAX_NAME_LENGTH, SessionFolder
from mrin.serve.guards import MAX_BODY_BYTES, own_pages_only, plain_errors
from mrin.serve.session import Session
from mrin.serve.unity import EditorAgent

_PAGE = Path(__file__).resolve().parent / "page"

T = TypeVar("T")


class Begin(Struct):
    name: str


class Call(Struct):
    key: str


class Edits(Call):
    edits: list[tuple[Literal["add", "remove"], Object]]


class OnTurn(Call):
    turn: int


class OnAddition(OnTurn):
    addition: int


class Site:
    def __init__(self, sessions: SessionFolder, editor: EditorAgent, *, simulated: bool) -> None:
        self.follow_key = secrets.token_urlsafe(9)  # the Unity editor's level is as private as any other
        self._sessions, self._editor = sessions, editor
        self._page = render_file(
            _PAGE / "editor.html",
            own=lambda name: Markup((_PAGE / name).read_text(encoding="utf-8")),
            simulated=simulated,
            grid_width=GRID_WIDTH,
            name_length=MAX_NAME_LENGTH,
        )

    def application(self, host: str) -> web.Application:
        app = web.Application(middlewares=[own_pages_only(host), plain_errors], client_max_size=MAX_BODY_BYTES)
        calls = [
            self.begin,
            self.view,
            self.edit,
            self.turn,
            self.explain,
            self.keep,
            self.clear,
            self.finish,
        ]
        calls += [self.editor_view, self.editor_explain]
        app.add_routes([web.get("/", self.page), *(web.post(f"/api/{call.__name__}", call) for call in calls)])
        return app

    async def page(self, _request: web.Request) -> web.Response:
        return web.Response(text=self._page, content_type="text/html")

    async def begin(self, request: web.Request) -> web.Response:
        call = await _body(request, Begin)
        return _reply({"key": self._sessions.begin(call.name)})

    async def view(self, request: web.Request) -> web.Response:
        async with self._session(await _body(request, Call)) as session:
            return _reply(session.view())

    async def edit(self, request: web.Request) -> web.Response:
        call = await _body(request, Edits)
        try:
            edits = [(verb == "add", checked_object(*placed)) for verb, placed in call.edits]
        except ValueError as error:
            raise InputError(str(error)) from None
        async with self._session(call) as session:
            session.edit(edits)
            return _reply(session.view())

    async def turn(self, request: web.Request) -> web.Response:
        call = await _body(request, OnTurn)
        async with self._session(call) as session:
            await session.end_turn(call.turn)
            return _reply(session.view())

    async def explain(self, request: web.Request) -> web.Response:
        call = await _body(request, OnAddition)
        async with self._session(call) as session:
            return _reply(session.explain(call.turn, call.addition))

    async def keep(self, request: web.Request) -> web.Response:
        call = await _body(request, OnAddition)
        async with self._session(call) as session:
            session.keep(call.turn, call.addition)
            return _reply(session.view())

    async def clear(self, request: web.Request) -> web.Response:
        async with self._session(await _body(request, Call)) as session:
            session.clear()
            return _reply(session.view())

    async def finish(self, request: web.Request) -> web.Response:
        async with self._session(await _body(request, Call)) as session:
            session.finish()
            return _reply(session.view())

    async def editor_view(self, request: web.Request) -> web.Response:
        return _reply(self._followed(await _body(request, Call)).view())

    async def editor_explain(self, request: web.Request) -> web.Response:
        call = await _body(request, OnAddition)
        return _reply(self._followed(call).explain(call.turn, call.addition))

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
            try:
                yield session
            except OSError:
                session.stale = True
                raise


async def _body(request: web.Request, kind: type[T]) -> T:
    return msgspec.json.decode(await request.read(), type=kind)


def _reply(content: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), content_type="application/json")
