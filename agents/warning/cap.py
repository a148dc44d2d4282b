"""Write the Common Alerting Protocol, version 1.2."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from tocsin.agents.warning.wording import Rendered
from tocsin.runtime.messages import Hazard
from tocsin.runtime.messages.public import Action, Order

NAMESPACE = "urn:oasis:names:tc:emergency:cap:1.2"
MACHINE_MADE = "Machine translation, not reviewed."

type Status = Literal["Actual", "Exercise", "Draft"]

# Response, urgency and severity.
_ADVICE = {
    Action.EVACUATE: ("Evacuate", "Immediate", "Extreme"),
    Action.PREPARE: ("Prepare", "Expected", "Severe"),
    Action.CANCEL: ("None", "Past", "Minor"),
}
_CATEGORY = {Hazard.WILDFIRE: "Fire", Hazard.SMOKE: "Health", Hazard.SURGE: "Met"}
_NOT_XML = re.compile(r"[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Reference(NamedTuple):
    """What names one message. Neither text may hold spaces, commas, < or &."""

    sender: str
    identifier: str
    sent_wall_s: float

    def __str__(self) -> str:
        return f"{self.sender},{self.identifier},{_time(self.sent_wall_s)}"


def write_cap(
    this: Reference,
    status: Status,
    order: Order,
    texts: Sequence[Rendered],
    expires_wall_s: float,
    earlier: Sequence[Reference] = (),
) -> bytes:
    """One `info` for each of `texts`. With `earlier` messages it is an update, or a cancel."""
    alert = ElementTree.Element("alert", xmlns=NAMESPACE)
    kind = "Cancel" if order.action is Action.CANCEL else "Update" if earlier else "Alert"
    sent = _time(this.sent_wall_s)
    # The schema fixes the order of all these.
    add_texts(alert, identifier=this.identifier, sender=this.sender, sent=sent, status=status)
    add_texts(alert, msgType=kind, scope="Public", references=" ".join(map(str, earlier)))
    response, urgency, severity = _ADVICE[order.action]
    for text in texts:
        info = ElementTree.SubElement(alert, "info")
        add_texts(info, language=text.language, category=_CATEGORY[order.hazard], event=text.event)
        add_texts(
            info, responseType=response, urgency=urgency, severity=severity, certainty="Observed"
        )
        beside = [text.long, "" if text.reviewed else MACHINE_MADE, text.english]
        description = "\n\n".join(filter(None, beside))
        add_texts(info, expires=_time(expires_wall_s), headline=text.short, description=description)
        for name, value in (("CMAMtext", text.short), ("CMAMlongtext", text.long)):
            add_texts(ElementTree.SubElement(info, "parameter"), valueName=name, value=value)
        circle = f"{order.place.lat:.4f},{order.place.lon:.4f} {order.radius_m / 1000:g}"
        add_texts(
            ElementTree.SubElement(info, "area"), areaDesc=order.area or circle, circle=circle
        )
    ElementTree.indent(alert)
    return bytes(ElementTree.tostring(alert, "UTF-8", xml_declaration=True)) + b"\n"


def add_texts(parent: ElementTree.Element, **children: str) -> None:
    for tag, text in children.items():
        if text:
            ElementTree.SubElement(parent, tag).text = _NOT_XML.sub("", text)


def _time(wall_s: float) -> str:
    """CAP refuses `Z`, and spells UTC as -00:00."""
    return datetime.fromtimestamp(wall_s, UTC).strftime("%Y-%m-%dT%H:%M:%S-00:00")
