"""Turn an order into words, in each language, within what a phone alert holds."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from tocsin.runtime.config import load_config
from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.messages import Hazard
from tocsin.runtime.messages.public import Action, Order
from tocsin.runtime.settings import Problem, Section

ENGLISH = "en-US"
SHORT_MAX, LONG_MAX = 90, 360  # Wireless Emergency Alerts, on older networks and on newer.
AREA_MIN = 12  # Room that a template must leave for the name of the place.
_FIELD = re.compile(r"\{(\w*)\}")


class Texts(Section, frozen=True):
    short: str
    long: str

    def problems(self) -> Iterator[Problem]:
        for key in ("short", "long"):
            for field in set(_FIELD.findall(getattr(self, key))) - {"event", "area"}:
                yield Problem(key, f"{{{field}}} is not known", suggest(field, ["event", "area"]))


class Language(Section, frozen=True):
    """What is left out falls back to Tocsin's own wording, and is then marked as unreviewed."""

    reviewed: bool = True
    events: dict[Hazard, str] = {}  # noqa: RUF012
    evacuate: Texts | None = None
    prepare: Texts | None = None
    cancel: Texts | None = None
    route: str | None = None
    shelter: str | None = None
    exercise: str | None = None


class _File(Section, frozen=True):
    languages: dict[str, Language]
    version: Literal[1] = 1

    def problems(self) -> Iterator[Problem]:
        for code in self.languages:
            if not re.fullmatch(r"[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*", code):
                yield Problem("languages", f"'{code}' is no language tag", "write one like es-US")


class Rendered(NamedTuple):
    language: str
    event: str
    short: str
    long: str
    english: str | None  # Beside a translation, so that anyone who can may check it.
    reviewed: bool


class Wording:
    def __init__(self, approved: Path | None = None) -> None:
        """`approved` is an agency's file, whose texts take the place of the built-in ones."""
        self._sources: dict[str, list[Language]] = {c: [own] for c, own in _built_in().items()}
        for code, language in (load_config(approved, _File).languages if approved else {}).items():
            # `es` means the built-in `es-US`.
            same = (known for known in self._sources if code.lower() in (known.lower(), known[:2]))
            self._sources.setdefault(next(same, code), []).insert(0, language)
        for code in self._sources if approved else ():
            self._check(code, f"{approved}: {code}")

    @property
    def languages(self) -> list[str]:
        return list(self._sources)

    def render(self, order: Order, language: str = ENGLISH, exercise: bool = False) -> Rendered:
        used: list[Language] = []

        def pick(key: str) -> object:
            for source in self._sources[language]:
                part = source.events.get(order.hazard) if key == "events" else getattr(source, key)
                if part:
                    used.append(source)
                    return part
            raise InputError(f"has no `{key}` for a {order.hazard}")

        texts, event = pick(order.action.name.lower()), str(pick("events"))
        assert isinstance(texts, Texts)
        lead = f"{pick('exercise')} " if exercise else ""
        directions = {"route": order.route, "shelter": order.shelter}
        more = [
            _filled(str(pick(key)), directions)
            for key, value in directions.items()
            if value and order.action is not Action.CANCEL
        ]
        short, long = (
            _fitted(lead + text, event, order.area, more, limit)
            for text, limit in ((texts.short, SHORT_MAX), (texts.long, LONG_MAX))
        )
        english = None if language == ENGLISH else self.render(order, ENGLISH, exercise).long
        return Rendered(
            language, event, short, long, english, all(source.reviewed for source in used)
        )

    def _check(self, language: str, where: str) -> None:
        """Now, and not in the middle of a fire."""
        for action in Action:
            for hazard in (Hazard.WILDFIRE, Hazard.SURGE):
                order = Order(action, hazard, (0, 0), 1, "x" * AREA_MIN, "route", "shelter")
                try:
                    rendered = self.render(order, language, exercise=True)
                except InputError as error:
                    raise InputError(f"{where}: {error}") from None
                too_long = len(rendered.short) > SHORT_MAX or len(rendered.long) > LONG_MAX
                if too_long or "…" in rendered.short + rendered.long:
                    raise InputError(
                        f"{where}: `{action.name.lower()}` leaves no room for the area; a short "
                        f"text holds {SHORT_MAX} characters and a long one {LONG_MAX}"
                    )


@cache
def _built_in() -> dict[str, Language]:
    return load_config(Path(__file__).with_name("templates.yaml"), _File).languages


def _filled(template: str, fields: Mapping[str, str]) -> str:
    """In one pass, so that braces in a road's name stay text."""
    return _FIELD.sub(lambda match: " ".join(fields.get(match[1], "").split()), template)


def _fitted(template: str, event: str, area: str, more: list[str], limit: int) -> str:
    """What to do is never cut. The area is shortened; directions go in whole or not at all."""
    text = _filled(template, {"event": event, "area": area})
    while len(text) > limit and area:
        area = area[:-1]
        text = _filled(template, {"event": event, "area": f"{area}…"})
    for sentence in more:
        if len(text) + 1 + len(sentence) <= limit:
            text += f" {sentence}"
    return text
