"""The gateway's web server."""

import asyncio
import logging
import math
import secrets
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from tocsin.agents.gateway import exports
from tocsin.agents.gateway.access import VIEWING_S, Access, Session, TooManyError
from tocsin.agents.gateway.actions import Warn, read_request
from tocsin.agents.gateway.board import Board
from tocsin.agents.gateway.settings import GatewaySettings, is_loopback
from tocsin.agents.view import render_page
from tocsin.agents.warning.wording import Wording
from tocsin.runtime.clock import iso_time
from tocsin.runtime.config import read_secret
from tocsin.runtime.errors import InputError

BODY_MAX_BYTES = 256 * 1024
VIEWERS_MAX = 100
STALLED_S = 30.0
SERIES_POINTS = 240
FEED_ENTRIES = 100
PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"
OPEN_PATHS = ("/", "/api/session", "/api/login", "/api/logout")  # They hold nothing of the network.
FORWARDED = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_PAGE = Path(__file__).parent / "page"
_SCRIPTS = ("words.js", "link.js", "dialogs.js", "atlas.js", "panels.js", "nodes.js", "main.js")

log = logging.getLogger(__name__)


class Login(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(max_length=200)]
    passphrase: Annotated[str, msgspec.Meta(max_length=1000)]


class Site:
    def __init__(
        self,
        board: Board,
        settings: GatewaySettings,
        send: Callable[[bytes], Awaitable[object]],
        wording: Wording | None = None,
    ) -> None:
        """`send` puts a signed envelope on the mesh, or raises `InputError`."""
        self.access = Access(board, settings.operators)
        self.ground: dict[str, Any] = {}  # A picture to lay under the map.
        self._board, self._settings, self._send = board, settings, send
        self._wording = wording or Wording()
        self._token = settings.token_file and f"Bearer {read_secret(settings.token_file)}"
        self._cookie = f"tocsin{settings.port}"
        self._viewers = 0
        script, style = "".join(map(_read, _SCRIPTS)), f"<style>{_read('page.css')}</style>"
        self._page = render_page("Tocsin", style + _read("body.html"), script, {}, live=True)

    @asynccontextmanager
    async def serving(self, tls: ssl.SSLContext | None = None) -> AsyncIterator[None]:
        app = web.Application(client_max_size=BODY_MAX_BYTES, middlewares=[self._guard])
        app.on_response_prepare.append(_add_headers)
        pages = {
            "/": self._index,
            "/api/session": self._who,
            "/api/state": self._state,
            "/api/stream": self._stream,
            "/api/ground": self._ground,
            r"/api/nodes/{id:\d{1,5}}": self._series,
            "/metrics": self._metrics,
            "/cap.atom": self._cap_feed,
            "/cap/{key}.xml": self._cap,
            "/export/{table:readings|events}.csv": self._csv,
            "/export/map.geojson": self._geojson,
        }
        posts = {
            "login": self._log_in,
            "logout": self._log_out,
            "act": self._act,
            "preview": self._preview,
        }
        app.add_routes(web.get(path, page, allow_head=False) for path, page in pages.items())
        app.add_routes(web.post(f"/api/{name}", handler) for name, handler in posts.items())
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        try:
            await web.TCPSite(
                runner, self._settings.host, self._settings.port, ssl_context=tls
            ).start()
            yield
        finally:
            await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site's page cannot send JSON here without asking first, and is never allowed.
        if request.method == "POST" and request.content_type != "application/json":
            return _refusal(415, "send application/json")
        if request.path not in OPEN_PATHS and not self._may_view(request):
            return _refusal(401, "log in first")
        try:
            return await handler(request)
        except InputError as error:
            return _refusal(429 if isinstance(error, TooManyError) else 400, str(error))

    def _session(self, request: web.Request) -> Session | None:
        return self.access.session(request.cookies.get(self._cookie, ""))

    def _may_view(self, request: web.Request) -> bool:
        """Without a login, only from this computer: not by proxy, nor by a name rebound to it."""
        settings, local = self._settings, False
        if is_loopback(settings.host) and not settings.login_to_view:
            with suppress(ValueError):
                proxied = any(header in request.headers for header in FORWARDED)
                local = is_loopback(request.url.host or "") and not proxied
        bearer = self._token and _same(request.headers.get("Authorization", ""), self._token)
        return local or bool(bearer or self._session(request))

    async def _index(self, request: web.Request) -> web.Response:
        response = web.Response(text=self._page, content_type="text/html")
        response.enable_compression()
        return response

    async def _who(self, request: web.Request) -> web.Response:
        session = self._session(request)
        return _json(
            {
                "name": session and session.name,
                "may_view": self._may_view(request),
                "may_act": bool(session and session.operator),
                "has_operators": self.access.has_operators,
            }
        )

    async def _log_in(self, request: web.Request) -> web.Response:
        try:
            login = msgspec.json.decode(await request.read(), type=Login)
        except (ValueError, RecursionError):
            raise InputError("give `name` and `passphrase`") from None
        try:
            cookie, session = await self.access.log_in(
                login.name, login.passphrase, request.remote or ""
            )
        except InputError as error:
            if not isinstance(error, TooManyError):
                log.warning("gateway: a login from %s failed", request.remote)
            raise
        log.info("gateway: %s logged in from %s", session.name, request.remote)
        self.access.log_out(request.cookies.get(self._cookie, ""))
        response = _json({"proof": session.proof})
        response.set_cookie(
            self._cookie,
            cookie,
            max_age=int(VIEWING_S),
            httponly=True,
            samesite="Strict",
            secure=request.secure,
        )
        return response

    async def _log_out(self, request: web.Request) -> web.Response:
        self.access.log_out(request.cookies.get(self._cookie, ""))
        response = _json({})
        response.del_cookie(self._cookie)
        return response

    async def _act(self, request: web.Request) -> web.Response:
        session, proof = self._session(request), request.headers.get("X-Tocsin-Proof", "")
        if not (session and (operator := session.operator) and _same(proof, session.proof)):
            return _refusal(401, "log in first")
        commands = read_request(await request.read()).commands(self._board)
        try:
            envelope = operator.sign_all(commands)
        except ValueError as error:
            raise InputError(f"{error}; use fewer words") from None
        await self._send(envelope)
        return _json({"signed": len(commands)})

    async def _preview(self, request: web.Request) -> web.Response:
        if not isinstance(warn := read_request(await request.read()), Warn):
            raise InputError("only a warning has a preview")
        exercise = warn.exercise or self._board.sections["network"]["exercise"]
        return _json({"text": self._wording.render(warn.order, exercise=exercise).short})

    async def _state(self, request: web.Request) -> web.Response:
        return _json(self._board.snapshot())

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        if self._viewers >= VIEWERS_MAX:
            return _refusal(503, f"{VIEWERS_MAX} pages are open already")
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        self._viewers += 1
        try:
            await response.prepare(request)
            async with aclosing(self._board.changes()) as changes:
                async for news in changes:
                    if not self._may_view(request):
                        break
                    news["time"] = iso_time(self._board.wall_s())
                    async with asyncio.timeout(STALLED_S):
                        await response.write(b"data: %b\n\n" % msgspec.json.encode(news))
        except OSError:  # The viewer has gone, or stalled.
            if request.transport:
                request.transport.abort()
        finally:
            self._viewers -= 1
        return response

    async def _ground(self, request: web.Request) -> web.Response:
        town = self._board.town
        response = _json(
            self.ground | (await asyncio.to_thread(lambda: town.overview) if town else {})
        )
        response.enable_compression()
        return response

    async def _series(self, request: web.Request) -> web.Response:
        until_s = self._board.wall_s()
        since_s = self._since_s(request, until_s - 3600)
        step_s = max((until_s - since_s) / SERIES_POINTS, 1.0)
        rows = await self._board.history.series(int(request.match_info["id"]), since_s, step_s)
        return _json(
            [(iso_time(at_s), msgspec.Raw(real), msgspec.Raw(made)) for at_s, real, made, _ in rows]
        )

    async def _metrics(self, request: web.Request) -> web.Response:
        body = await asyncio.to_thread(exports.Metrics(self._board).text)
        return web.Response(body=body, headers={"Content-Type": PROMETHEUS})

    async def _cap_feed(self, request: web.Request) -> web.Response:
        warnings = await self._board.history.warnings(FEED_ENTRIES)
        body = exports.cap_feed(warnings, self._board, f"{request.scheme}://{request.host}")
        return web.Response(body=body, content_type="application/atom+xml")

    async def _cap(self, request: web.Request) -> web.Response:
        cap = await self._board.history.cap(request.match_info["key"])
        return (
            web.Response(body=cap, content_type="application/cap+xml")
            if cap
            else _refusal(404, "no such warning")
        )

    async def _geojson(self, request: web.Request) -> web.Response:
        return _json(exports.geojson(self._board), "application/geo+json")

    async def _csv(self, request: web.Request) -> web.StreamResponse:
        history, since_s = self._board.history, self._since_s(request, 0.0)
        write: Callable[[Any], bytes] = exports.events_csv
        pages, columns = history.events(iso_time(since_s)), [exports.EVENT_COLUMNS]
        if request.match_info["table"] == "readings":
            names = {node.id: node.name for node in self._board.nodes.values()}
            write = partial(exports.readings_csv, names=names)
            pages, columns = history.readings(since_s), [exports.READING_COLUMNS]
        response = web.StreamResponse(
            headers={"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": "attachment"}
        )
        with suppress(ConnectionError):
            await response.prepare(request)
            await response.write(
                "\ufeff".encode() + exports.csv_text(columns)
            )  # Or Excel garbles µ.
            async for rows in pages:
                await response.write(await asyncio.to_thread(write, rows))
        return response

    def _since_s(self, request: web.Request, default_s: float) -> float:
        if not (text := request.query.get("since")):
            return default_s
        try:
            since = datetime.fromisoformat(text)
            since_s = since.replace(tzinfo=since.tzinfo or UTC).timestamp()
        except ValueError:
            raise InputError("write `since` like 2027-08-14T20:00:00Z") from None
        return min(max(since_s, 0.0), math.ceil(self._board.wall_s()) + 1)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _read(name: str) -> str:
    return (_PAGE / name).read_text("utf-8")


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _json(value: object, content_type: str = "application/json") -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type=content_type)


def _refusal(status: int, reason: str) -> web.Response:
    return web.json_response({"error": reason}, status=status)
