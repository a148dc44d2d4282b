"""What an operator asks for on the page, checked and turned into commands to sign. No I/O."""

import zlib
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from tocsin.agents.gateway.board import Board
from tocsin.agents.paging.drills import new_drill
from tocsin.comms import answers
from tocsin.comms.answers import Command, Sighting
from tocsin.comms.roster import Role
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Hazard, Level, Report, Revocation, Verdict
from tocsin.runtime.messages import answers as limits
from tocsin.runtime.messages.answers import PlannedBurn
from tocsin.runtime.messages.flight import FlightApproval, FlightProposal
from tocsin.runtime.messages.people import DrillResult, Step
from tocsin.runtime.messages.public import Action, Order

type Key = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
type Words = Annotated[str, msgspec.Meta(max_length=100)]
type Name = Annotated[str, msgspec.Meta(pattern=r"\S", max_length=100)]
CHANGED = "that has changed since the page showed it; look again"


class Request(msgspec.Struct, frozen=True, tag_field="do", forbid_unknown_fields=True):
    def commands(self, board: Board) -> list[Command]:
        """Raises `InputError`."""
        raise NotImplementedError


class AboutReports(Request, frozen=True):
    """It names the reports that the operator saw, so it cannot cover one that came since."""

    reports: Annotated[list[tuple[Key, Key, int]], msgspec.Meta(min_length=1)]

    def held(self, board: Board, renewed: bool) -> list[Sighting]:
        seen = {(origin, key): version for origin, key, version in self.reports}
        found = [
            heard
            for heard in board.held.of(Report)
            if (version := seen.get((heard.origin, heard.key))) is not None
            and (renewed or version == heard.version)
        ]
        if len({heard.message.hazard for heard in found}) != 1:
            raise InputError(CHANGED)
        return sorted(found, key=lambda heard: (heard.origin, heard.key))


class Acknowledge(AboutReports, frozen=True, tag="acknowledge"):
    level: Level
    dismissed: Annotated[int, msgspec.Meta(ge=0, lt=1 << 49)] = 0

    def commands(self, board: Board) -> list[Command]:
        held = self.held(board, renewed=True)
        seen = Verdict(held[0].message.hazard, self.level, (), held[0].place, "")
        episodes = tuple((heard.origin, heard.key) for heard in held)
        return [answers.acknowledge(replace(seen, episodes=episodes, dismissed=self.dismissed))]


class Confirm(AboutReports, frozen=True, tag="confirm"):
    def commands(self, board: Board) -> list[Command]:
        return [answers.confirm(max(self.held(board, renewed=True), key=lambda h: h.sent_s))]


class Dismiss(AboutReports, frozen=True, tag="dismiss"):
    def commands(self, board: Board) -> list[Command]:
        return list(answers.dismiss(self.held(board, renewed=False)))


class DeclareBurn(Request, frozen=True, tag="burn"):
    place: Place
    radius_m: Annotated[int, msgspec.Meta(ge=1, le=limits.BURN_RADIUS_MAX_M)]
    duration_s: Annotated[int, msgspec.Meta(ge=1, le=limits.BURN_DURATION_MAX_S)]
    starts_in_s: Annotated[int, msgspec.Meta(ge=0, le=limits.BURN_NOTICE_MAX_S)] = 0
    name: Words = ""

    def commands(self, board: Board) -> list[Command]:
        burn = PlannedBurn(self.place, self.radius_m, self.duration_s, self.starts_in_s, self.name)
        return [(burn, _new_number(board, burn))]


class EndBurn(Request, frozen=True, tag="end_burn"):
    number: Key

    def commands(self, board: Board) -> list[Command]:
        burns = [heard for heard in board.held.of(PlannedBurn) if heard.key == self.number]
        if not burns:
            raise InputError(CHANGED)
        return [(replace(burns[0].message, duration_s=0), self.number)]


class SetRoad(Request, frozen=True, tag="road"):
    road: Name  # Or LAT,LON.
    state: Literal["close", "open"]

    def commands(self, board: Board) -> list[Command]:
        if not board.town:
            raise InputError("this gateway has no map to check the road against; give it `roads`")
        from tocsin.agents.evacuation.closures import road_order

        return [road_order(board.town.roads, self.road, "the map", self.state == "close")[0]]


class Warn(Request, frozen=True, tag="warn"):
    action: Literal["evacuate", "prepare", "cancel"]
    hazard: Literal["wildfire", "surge"]
    place: Place
    radius_m: Annotated[int, msgspec.Meta(ge=1, le=500_000)]
    area: Name
    route: Words = ""
    shelter: Words = ""
    exercise: bool = False
    number: Key | None = None  # Of the warning that it updates or cancels.

    @property
    def order(self) -> Order:
        action, hazard = Action[self.action.upper()], Hazard[self.hazard.upper()]
        order = Order.of(action, hazard, self.place, self.radius_m, self.area)
        return replace(order, route=self.route, shelter=self.shelter, exercise=self.exercise)

    def commands(self, board: Board) -> list[Command]:
        return [(self.order, _new_number(board, self) if self.number is None else self.number)]


class ApproveFlight(Request, frozen=True, tag="flight"):
    drone: Key
    number: int

    def commands(self, board: Board) -> list[Command]:
        proposals = (heard for heard in board.held.of(FlightProposal) if heard.message.waiting)
        if (self.drone, self.number) not in {(h.origin, h.message.number) for h in proposals}:
            raise InputError(CHANGED)
        return [(FlightApproval(self.drone, self.number), self.drone)]


class Revoke(Request, frozen=True, tag="revoke"):
    node: Key

    def commands(self, board: Board) -> list[Command]:
        member = board.roster.get(self.node)
        if not member or member.role is Role.OPERATOR:
            raise InputError("that is no node of this network")
        if member.id == board.sections["network"]["gateway_id"]:
            raise InputError("that is this gateway, which could not then pass the order on")
        return [(Revocation(), member.id)]


class BeginDrill(Request, frozen=True, tag="drill"):
    public: bool = False
    siren: bool = False

    def commands(self, board: Board) -> list[Command]:
        return [new_drill(self.public, self.siren, board.wall_s())]


class AnswerDrill(Request, frozen=True, tag="answer_drill"):
    number: Key

    def commands(self, board: Board) -> list[Command]:
        return [(DrillResult(self.number, Step.ACKNOWLEDGEMENT), Step.ACKNOWLEDGEMENT)]


_ANY = Acknowledge | Confirm | Dismiss | DeclareBurn | EndBurn | SetRoad | Warn | ApproveFlight
_DECODER = msgspec.json.Decoder(_ANY | Revoke | BeginDrill | AnswerDrill)


def read_request(body: bytes) -> Request:
    try:
        request: Request = _DECODER.decode(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a usable request: {error}") from None
    return request


def _new_number(board: Board, content: object) -> int:
    """Two operators, or two gateways, have no counter in common."""
    return zlib.crc32(msgspec.msgpack.encode((board.wall_s(), content)))
