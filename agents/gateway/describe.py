"""What the mesh holds, as the JSON and the sentences that people see. No I/O."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tocsin.agents.status import describe_verdict
from tocsin.comms.answers import acknowledger, place_of
from tocsin.comms.held import Held, standing_orders
from tocsin.comms.roster import Member, Role
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Heard, NodeId, Report, Revocation, Shared, Verdict
from tocsin.runtime.messages.answers import Acknowledgement, Dismissal, PlannedBurn, burn_window_s
from tocsin.runtime.messages.flight import DronePosition, FlightApproval, FlightProposal
from tocsin.runtime.messages.people import Drill, DrillResult, Step
from tocsin.runtime.messages.public import Action, Order, RoadReport

type Json = dict[str, Any]
NAMES_MAX = 5


class Describer:
    def __init__(
        self,
        held: Held,
        roster: Mapping[NodeId, Member],
        now_s: float,
        when: Callable[[float], str | None],
    ) -> None:
        """`when` turns the node's timeline into wall time."""
        self._held, self._roster, self._now_s, self._when = held, roster, now_s, when

    def hazards(self, verdicts: Iterable[Verdict], pages: Callable[[Verdict], bool]) -> list[Json]:
        sightings = {(heard.origin, heard.key): heard for heard in self._held.of(Report)}
        return [
            describe_verdict(verdict)
            | {
                "id": "/".join(map(str, verdict.episodes[0])),
                "needs_answer": pages(verdict) and not verdict.answered_by,
                "dismissed": verdict.dismissed,
                "reports": [self._report(sightings[e]) for e in verdict.episodes if e in sightings],
            }
            for verdict in verdicts
        ]

    def warnings(self) -> list[Json]:
        return [
            self._signed(heard)
            | _at(order.place)
            | {"action": order.action.name.lower(), "hazard": str(order.hazard)}
            | {
                name: getattr(order, name)
                for name in ("radius_m", "area", "route", "shelter", "exercise")
            }
            for heard in self._orders(Order)
            if (order := heard.message).action is not Action.CANCEL
        ]

    def burns(self) -> list[Json]:
        return [
            self._signed(heard)
            | _at(heard.message.place)
            | {"name": heard.message.name, "radius_m": heard.message.radius_m}
            | {
                "from": self._when(start_s),
                "until": self._when(end_s),
                "open": start_s <= self._now_s,
            }
            for heard in self._orders(PlannedBurn)
            for start_s, end_s in [burn_window_s(heard)]
            if max(start_s, self._now_s) < end_s
        ]

    def closures(self, lines: Callable[[RoadReport], object]) -> list[Json]:
        return [
            self._signed(heard)
            | {"road": _road(heard.message), "until": self._when(heard.expires_s)}
            | {"lines": lines(heard.message)}
            for heard in self._orders(RoadReport)
            if heard.message.closed
        ]

    def drones(self) -> list[Json]:
        positions = {heard.origin: heard for heard in self._live(DronePosition)}
        proposals = {h.origin: h.message for h in self._live(FlightProposal) if h.message.waiting}
        approved = {
            (h.message.drone, h.message.number): h.name for h in self._orders(FlightApproval)
        }
        found = []
        for member in (m for m in self._roster.values() if m.role is Role.DRONE):
            drone: Json = {"id": member.id, "name": member.name, **_at(member.place), "heard": None}
            if heard := positions.get(member.id):
                seen = heard.message
                drone |= _at(seen.place) | {
                    "heard": self._when(heard.sent_s),
                    "flying": seen.flying,
                }
                drone |= {"height_m": seen.height_m, "battery_percent": seen.battery_percent}
            if flight := proposals.get(member.id):
                drone["proposal"] = _at(flight.target) | {
                    "number": flight.number,
                    "errand": str(flight.errand),
                    "length_m": flight.length_m,
                    "duration_s": flight.duration_s,
                    "approved_by": approved.get((member.id, flight.number)),
                }
            found.append(drone)
        return found

    def deed(self, heard: Heard[Shared]) -> str | None:
        """What an operator did, or anybody's acknowledgement, for the log."""
        match heard.message:
            case Acknowledgement() as answer:
                names = self._names(origin for origin, _ in answer.episodes)
                return f"{acknowledger(answer.by, heard.name)} acknowledged the alarm at {names}"
            case DrillResult(step=Step.ACKNOWLEDGEMENT) as result:
                return (
                    f"{acknowledger(result.detail, heard.name)} acknowledged drill {result.drill}"
                )
            case command if heard.role == Role.OPERATOR and (
                what := self._command(command, heard.key)
            ):
                return f"{heard.name} {what}"
        return None

    def _command(self, command: Shared, key: int) -> str | None:
        match command:
            case Dismissal():
                names = self._names(cover.origin for cover in command.covers)
                return f"dismissed the {command.hazard} at {names}"
            case Report(place=Place() as place):
                return f"confirmed a {command.hazard} at {_spelt(place)}"
            case PlannedBurn():
                what = f"planned burn {command.name}".strip()
                hours = f"{command.radius_m} m around {_spelt(command.place)}"
                hours += f", {command.duration_s / 3600:.3g} h"
                return (
                    f"declared the {what}: {hours}"
                    if command.duration_s
                    else f"called off the {what}"
                )
            case RoadReport():
                verb = (
                    "closed" if command.closed else "opened" if command.slowdown == 1 else "slowed"
                )
                return f"{verb} {_road(command)}"
            case Order():
                return (
                    f"approved '{command.action.name.lower()}' for {command.area}"
                    + ", as an exercise" * command.exercise
                )
            case FlightApproval():
                return f"approved flight {command.number} of {self._names([command.drone])}"
            case Revocation():
                return f"revoked {self._names([key])}"
            case Drill():
                return f"began drill {key}"
        return None

    def _report(self, heard: Heard[Report]) -> Json:
        return _at(place_of(heard)) | {
            "ref": (heard.origin, heard.key, heard.version),
            "node": heard.origin,
            "name": heard.name,
            "role": heard.role,
            "time": self._when(heard.sent_s),
            "reason": heard.message.reason,
            "doubtful": bool(heard.message.doubt),
        }

    def _signed(self, heard: Heard[Shared]) -> Json:
        return {"number": heard.key, "by": heard.name, "time": self._when(heard.sent_s)}

    def _live(self, kind: type[Shared]) -> list[Heard[Any]]:
        return [heard for heard in self._held.of(kind) if self._now_s < heard.expires_s]

    def _orders(self, kind: type[Shared]) -> list[Heard[Any]]:
        return standing_orders(self._live(kind))

    def _names(self, ids: Iterable[NodeId]) -> str:
        names = [
            self._roster[n].name if n in self._roster else f"node {n}" for n in dict.fromkeys(ids)
        ]
        return ", ".join(names[:NAMES_MAX]) + " and more" * (len(names) > NAMES_MAX)


def _at(place: Place) -> Json:
    return {"lat": round(place.lat, 6), "lon": round(place.lon, 6)}


def _spelt(place: Place) -> str:
    return f"{place.lat:.5f},{place.lon:.5f}"


def _road(report: RoadReport) -> str:
    return _spelt(report.place) if report.place else report.road
