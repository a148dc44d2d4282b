"""The receiving end of RockBLOCK messages, which Ground Control posts to a URL."""

import asyncio
import calendar
import time
from functools import partial
from typing import Annotated, Any
from urllib.parse import parse_qsl

import msgspec
from aiohttp import web

from tocsin.comms.links.base import Inlet, Port
from tocsin.runtime.settings import Section

BODY_MAX_BYTES = 8192
PATH = "/rockblock"


class WebhookSettings(Section, frozen=True):
    host: str = "127.0.0.1"  # Behind a reverse proxy, which also brings TLS.
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 8084


class RockBlockWebhook(Inlet):
    """It needs no login: only a frame sealed with the network key has any effect."""

    settings: WebhookSettings

    async def run(self, port: Port) -> None:
        app = web.Application(client_max_size=BODY_MAX_BYTES)
        app.router.add_post(PATH, partial(self._take, port))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1.0)
        await runner.setup()
        try:
            await web.TCPSite(runner, self.settings.host, self.settings.port).start()
            port.connected()
            await asyncio.Future()
        finally:
            await runner.cleanup()

    async def _take(self, port: Port, request: web.Request) -> web.Response:
        try:
            is_json, body = request.content_type == "application/json", await request.read()
            fields: Any = msgspec.json.decode(body) if is_json else dict(parse_qsl(body.decode()))
            frame = bytes.fromhex(fields["data"])
            sent = time.strptime(fields["transmit_time"], "%y-%m-%d %H:%M:%S")
        except ValueError, TypeError, LookupError, RecursionError:
            return web.Response(status=400, text="expected `data` and `transmit_time`")
        if frame:  # A mailbox check is an empty message.
            # Ground Control retries for days while this end is down.
            delay_s = self.node.platform.wall_s() - calendar.timegm(sent)
            port.received(frame, None, max(delay_s, 0.0))
        return web.Response(text="OK")
