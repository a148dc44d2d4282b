"""The `gateway` agent's keys."""

import ipaddress
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from tocsin.comms.links.mqtt import BrokerSettings, Prefix
from tocsin.comms.operators import operator_id
from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_secret
from tocsin.runtime.settings import Count, Problem, Section

TOKEN_MIN = 16


class FeedSettings(BrokerSettings, frozen=True):
    prefix: Prefix = "tocsin"
    home_assistant: bool = False
    discovery_prefix: Prefix = "homeassistant"


class GatewaySettings(Section, frozen=True):
    host: Annotated[str, msgspec.Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 8470
    operators: tuple[Path, ...] = ()  # The key files of those who may log in.
    login_to_view: bool = False  # Off loopback it is so anyway.
    token_file: Path | None = None  # Lets programs read, as a bearer token.
    cert_file: Path | None = None
    key_file: Path | None = None
    roads: Path | None = None  # By default, those of the node's `evacuation` agent.
    history_mb: Count = 256
    broker_every_s: Count | None = None  # These two grow with the network by default.
    radio_every_s: Annotated[int, msgspec.Meta(ge=300)] | None = None
    mqtt: FeedSettings | None = None

    @property
    def uses_tls(self) -> bool:
        """A passphrase never crosses a network in the clear."""
        return bool(self.cert_file) or not is_loopback(self.host)

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http{'s' * self.uses_tls}://{host}:{self.port}/"

    def problems(self) -> Iterator[Problem]:
        for key in ("token_file", "cert_file", "key_file", "roads"):
            if (path := getattr(self, key)) and not path.is_file():
                yield Problem(key, f"{path} does not exist", "correct the path")
            elif path and key == "token_file" and len(read_secret(path)) < TOKEN_MIN:
                yield Problem(key, "is easy to guess", f"use {TOKEN_MIN} characters or more")
        for path in self.operators:
            try:
                operator_id(path)
            except InputError as error:
                yield Problem("operators", str(error), "name an operator's key file")
        if (self.login_to_view or not is_loopback(self.host)) and not self.operators:
            what = "needs a login for everything, and nobody could log in"
            key = "login_to_view" if self.login_to_view else "host"
            yield Problem(key, what, "add an operator's key with --key, or under `operators`")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
