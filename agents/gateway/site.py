"""The gateway's web server."""

import asyncio
import math
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from tocsin.agents.gateway import exports
from tocsin.agents.gateway.access import Access
from tocsin.agents.gateway.actions import Warn, read_request
from tocsin.agents.gateway.board import Board
from tocsin.agents.gateway.door import Door, json_answer, refusal
from tocsin.agents.gateway.settings import GatewaySettings
from tocsin.agents.view import render_page
from tocsin.agents.warning.wording import Wording
from tocsin.runtime.clock import iso_time
from tocsin.runtime.errors import InputError

BODY_MAX_BYTES = 256 * 1024
VIEWERS_MAX = 100
STALLED_S = 30.0
SERIES_POINTS = 240
FEED_ENTRIES = 100
PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_PAGE = Path(__file__).parent / "page"
_SCRIPTS = ("words.js", "link.js", "dialogs.js", "atlas.js", "panels.js", "nodes.js", "main.js")


class Site:
    def __init__(
        self,
        board: Board,
        settings: GatewaySettings,
        send: Callable[[bytes], Awaitable[object]],
        wording: Wording | None = None,
    ) -> None:
        """`send` puts a signed envelope on the mesh, or raises `InputError`."""
        self.door = Door(Access(board, settings.operators), settings)
        self.ground: dict[str, Any] = {}  # A picture to lay under the map.
        self._board, self._settings, self._send = board, settings, send
        self._wording = wording or Wording()
        self._viewers = 0
        script, style = "".join(map(_read, _SCRIPTS)), f"<style>{_read('page.css')}</style>"
        self._page = render_page("Tocsin", style + _read("body.html"), script, {}, live=True)

    @asynccontextmanager
    async def serving(self, tls: ssl.SSLContext | None = None) -> AsyncIterator[None]:
        app = web.Application(client_max_size=BODY_MAX_BYTES, middlewares=[self.door.guard])
        app.on_response_prepare.append(_add_headers)
        pages = {
            "/": self._index,
            "/api/session": self.door.who,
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
            "login": self.door.log_in,
            "logout": self.door.log_out,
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

    async def _index(self, request: web.Request) -> web.Response:
        response = web.Response(text=self._page, content_type="text/html")
        response.enable_compression()
        return response

    async def _act(self, request: web.Request) -> web.Response:
        if not (operator := self.door.signer(request)):
            return refusal(401, "log in first")
        commands = read_request(await request.read()).commands(self._board)
        try:
            envelope = operator.sign_all(commands)
        except ValueError as error:
            raise InputError(f"{error}; use fewer words") from None
        await self._send(envelope)
        return json_answer({"signed": len(commands)})

    async def _preview(self, request: web.Request) -> web.Response:
        if not isinstance(warn := read_request(await request.read()), Warn):
            raise InputError("only a warning has a preview")
        exercise = warn.exercise or self._board.sections["network"]["exercise"]
        return json_answer({"text": self._wording.render(warn.order, exercise=exercise).short})

    async def _state(self, request: web.Request) -> web.Response:
        return json_answer(self._board.snapshot())

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        if self._viewers >= VIEWERS_MAX:
            return refusal(503, f"{VIEWERS_MAX} pages are open already")
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        self._viewers += 1
        try:
            await response.prepare(request)
            async with aclosing(self._board.changes()) as changes:
                async for news in changes:
                    if not self.door.may_view(request):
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
        response = json_answer(
            self.ground | (await asyncio.to_thread(lambda: town.overview) if town else {})
        )
        response.enable_compression()
        return response

    async def _series(self, request: web.Request) -> web.Response:
        until_s = self._board.wall_s()
        since_s = self._since_s(request, until_s - 3600)
        step_s = max((until_s - since_s) / SERIES_POINTS, 1.0)
        rows = await self._board.history.series(int(request.match_info["id"]), since_s, step_s)
        return json_answer(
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
            else refusal(404, "no such warning")
        )

    async def _geojson(self, request: web.Request) -> web.Response:
        return json_answer(exports.geojson(self._board), "application/geo+json")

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
            # Or Excel garbles µ.
            await response.write("\ufeff".encode() + exports.csv_text(columns))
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
