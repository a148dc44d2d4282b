"""The way into the web server: who may look, who may act, and logging in and out."""

import logging
import secrets
from contextlib import suppress
from typing import Annotated

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from tocsin.agents.gateway.access import VIEWING_S, Access, Session, TooManyError
from tocsin.agents.gateway.settings import GatewaySettings, is_loopback
from tocsin.comms.operators import Operator
from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_secret

OPEN_PATHS = ("/", "/api/session", "/api/login", "/api/logout")  # They hold nothing of the network.
FORWARDED = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")

log = logging.getLogger(__name__)


class Login(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(max_length=200)]
    passphrase: Annotated[str, msgspec.Meta(max_length=1000)]


class Door:
    def __init__(self, access: Access, settings: GatewaySettings) -> None:
        self.access, self._settings = access, settings
        self._token = settings.token_file and f"Bearer {read_secret(settings.token_file)}"
        self._cookie = f"tocsin{settings.port}"

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site's page cannot send JSON here without asking first, and is never allowed.
        if request.method == "POST" and request.content_type != "application/json":
            return refusal(415, "send application/json")
        if request.path not in OPEN_PATHS and not self.may_view(request):
            return refusal(401, "log in first")
        try:
            return await handler(request)
        except InputError as error:
            return refusal(429 if isinstance(error, TooManyError) else 400, str(error))

    def _session(self, request: web.Request) -> Session | None:
        return self.access.session(request.cookies.get(self._cookie, ""))

    def may_view(self, request: web.Request) -> bool:
        """Without a login, only from this computer: not by proxy, nor by a name rebound to it."""
        settings, local = self._settings, False
        if is_loopback(settings.host) and not settings.login_to_view:
            with suppress(ValueError):
                proxied = any(header in request.headers for header in FORWARDED)
                local = is_loopback(request.url.host or "") and not proxied
        bearer = self._token and _same(request.headers.get("Authorization", ""), self._token)
        return local or bool(bearer or self._session(request))

    def signer(self, request: web.Request) -> Operator | None:
        session, proof = self._session(request), request.headers.get("X-Tocsin-Proof", "")
        return session.operator if session and _same(proof, session.proof) else None

    async def who(self, request: web.Request) -> web.Response:
        session = self._session(request)
        return json_answer(
            {
                "name": session and session.name,
                "may_view": self.may_view(request),
                "may_act": bool(session and session.operator),
                "has_operators": self.access.has_operators,
            }
        )

    async def log_in(self, request: web.Request) -> web.Response:
        try:
            login = msgspec.json.decode(await request.read(), type=Login)
        except ValueError, RecursionError:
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
        response = json_answer({"proof": session.proof})
        response.set_cookie(
            self._cookie,
            cookie,
            max_age=int(VIEWING_S),
            httponly=True,
            samesite="Strict",
            secure=request.secure,
        )
        return response

    async def log_out(self, request: web.Request) -> web.Response:
        self.access.log_out(request.cookies.get(self._cookie, ""))
        response = json_answer({})
        response.del_cookie(self._cookie)
        return response


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def json_answer(value: object, content_type: str = "application/json") -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type=content_type)


def refusal(status: int, reason: str) -> web.Response:
    return web.json_response({"error": reason}, status=status)
