"""Read CAP 1.0 to 1.2, alone or inside an envelope."""

from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import msgspec
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from tocsin.runtime.clock import iso_time
from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_bytes

FILE_MAX_BYTES = 10_000_000
_NAMESPACES = ("urn:oasis:names:tc:emergency:cap:1.", "http://www.incident.com/cap/1.0")


class Area(msgspec.Struct, frozen=True):
    description: str
    polygons: list[str]
    circles: list[str]


class Info(msgspec.Struct, frozen=True):
    language: str
    event: str
    urgency: str
    severity: str
    certainty: str
    expires: str
    headline: str
    description: str
    instruction: str
    parameters: dict[str, list[str]]
    areas: list[Area]


class Alert(msgspec.Struct, frozen=True):
    identifier: str
    sender: str
    sent: str
    status: str
    msg_type: str
    references: list[str]
    infos: list[Info]


def read_alerts(path: Path | str) -> list[Alert]:
    """Every alert in the file; there is at least one. Signatures are not checked."""
    path = Path(path)
    content = read_bytes(path, FILE_MAX_BYTES, "an alert")
    try:
        root = fromstring(content.lstrip(b" \t\r\n"), forbid_dtd=True)
    except DefusedXmlException:
        raise InputError(
            f"{path}: declares a DOCTYPE or entities, which CAP has no use for"
        ) from None
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not readable as XML: {error}; is it whole, and UTF-8?") from None
    found = [
        e for e in root.iter() if e.tag.endswith("}alert") and e.tag[1:].startswith(_NAMESPACES)
    ]
    if not found:
        raise InputError(f"{path}: holds no CAP alert")
    if not all(_text(alert, "identifier") for alert in found):
        raise InputError(f"{path}: an alert has no identifier")
    return [_alert(alert) for alert in found]


def _alert(alert: Element) -> Alert:
    return Alert(
        identifier=_text(alert, "identifier"),
        sender=_text(alert, "sender"),
        sent=_time(_text(alert, "sent")),
        status=_text(alert, "status"),
        msg_type=_text(alert, "msgType"),
        references=_text(alert, "references").split(),
        infos=[_info(info) for info in alert.iterfind("{*}info")],
    )


def _info(info: Element) -> Info:
    parameters: dict[str, list[str]] = {}
    for parameter in info.iterfind("{*}parameter"):
        parameters.setdefault(_text(parameter, "valueName"), []).append(_text(parameter, "value"))
    areas = [
        Area(_text(area, "areaDesc"), _texts(area, "polygon"), _texts(area, "circle"))
        for area in info.iterfind("{*}area")
    ]
    plain = ("event", "urgency", "severity", "certainty", "headline", "description", "instruction")
    return Info(
        language=_text(info, "language") or "en-US",  # The standard's default.
        expires=_time(_text(info, "expires")),
        parameters=parameters,
        areas=areas,
        **{tag: _text(info, tag) for tag in plain},
    )


def _texts(parent: Element, tag: str) -> list[str]:
    return [
        text for child in parent.iterfind(f"{{*}}{tag}") if (text := (child.text or "").strip())
    ]


def _text(parent: Element, tag: str) -> str:
    return next(iter(_texts(parent, tag)), "")


def _time(text: str) -> str:
    """In UTC, or as it stands if it is not a time with a zone."""
    try:
        moment = datetime.fromisoformat(text)
        return iso_time(moment.astimezone(UTC).timestamp()) if moment.tzinfo else text
    except ValueError, OverflowError:
        return text
