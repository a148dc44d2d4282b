"""Pages by HTTP: JSON for a program, or text for ntfy."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import aiohttp

from tocsin.agents.paging.crier import Crier
from tocsin.agents.paging.cries import Audience, Cry, PagingSettings
from tocsin.agents.status import describe_verdict
from tocsin.runtime.clock import iso_time
from tocsin.runtime.files import read_secret
from tocsin.runtime.messages.base import clipped
from tocsin.runtime.messages.people import Step
from tocsin.runtime.settings import Problem

TIMEOUT_S = 15.0
NTFY_MAX_BYTES = 4000  # From 4,096 it makes the message an attachment.
NTFY_PRIORITIES = {"page": 5, "warning": 5}


class WebhookSettings(PagingSettings, frozen=True, kw_only=True):
    url: str
    format: Literal["json", "ntfy"] = "json"
    token_file: Path | None = None  # Sent as a bearer token.
    page_url: str | None = None  # Where a tap on the notification leads: the gateway.

    def problems(self) -> Iterator[Problem]:
        try:
            parts = urlsplit(self.url)
            fits = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            fits = False
        if not fits:
            yield Problem("url", "is no web address", "write it like https://HOST/PATH")
        if self.token_file and not self.token_file.is_file():
            yield Problem("token_file", f"{self.token_file} does not exist", "correct the path")
        if self.token_file and re.match(r"[^/]*//[^/]*@", self.url):
            yield Problem("token_file", "is given beside a user in `url`", "keep one of them")


class Webhook(Crier):
    settings: WebhookSettings
    part = "webhook"

    def memory_name(self) -> str:
        return f"webhook {_digest(self.settings.url)}"

    def reaches(self, cry: Cry) -> bool:
        first_warning = cry.event == "warning" and not self.memory.last(cry.keys)
        return cry.audience == "volunteers" or first_warning

    def step_of(self, audience: Audience) -> Step:
        return Step.WEBHOOK

    def say(self, cry: Cry) -> None:
        self.spawn(self._post(cry))

    async def _post(self, cry: Cry) -> None:
        """A failure never quotes the address: it may be a secret, and faults cross the mesh."""
        settings, timeout = self.settings, aiohttp.ClientTimeout(total=TIMEOUT_S)
        content = self._for_ntfy(cry) if settings.format == "ntfy" else self._as_json(cry)
        try:
            token = settings.token_file and read_secret(settings.token_file)
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            async with aiohttp.ClientSession(timeout=timeout, headers=headers) as session:
                answer = await session.post(settings.url, allow_redirects=False, **content)
                failure = None if 200 <= answer.status < 300 else f"HTTP {answer.status}"
                answer.close()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            failure = f"not delivered ({type(error).__name__})"
        self.said(failure)

    def _as_json(self, cry: Cry) -> dict[str, Any]:
        last = self.memory.last(cry.keys)
        body = {
            "version": 1,
            "id": _digest(f"{self.node.id} {cry.keys[0]} {last and last.at_s}"),
            "time": iso_time(self.node.platform.wall_s()),
            "node": self.node.name,
            "event": cry.event,
            "exercise": cry.exercise,
            "repeat": last.times if last else 0,
            "title": cry.headlines[0],
            "text": _text(cry),
            "hazard": cry.verdict and describe_verdict(cry.verdict),
            "url": self.settings.page_url,
        }
        return {"json": body}

    def _for_ntfy(self, cry: Cry) -> dict[str, Any]:
        """ntfy reads its options from the query too, where any name is safe."""
        query = {
            "title": cry.headlines[0],
            "priority": NTFY_PRIORITIES.get(cry.event, 3),
            "click": self.settings.page_url,
        }
        params = {name: str(value) for name, value in query.items() if value}
        return {"params": params, "data": clipped(_text(cry), NTFY_MAX_BYTES)}


def _text(cry: Cry) -> str:
    reason = cry.verdict.reason if cry.verdict and cry.event == "page" else ""
    return f"{cry.detail} {reason}".strip() or cry.headlines[0]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
