"""Turns wishes into checked missions for the pilot, and keeps a flight clear of what appears."""

import asyncio
import logging
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from tocsin.agents.drone.autopilot import Autopilot, PilotsOwnError
from tocsin.agents.drone.navigator import Navigator, Situation
from tocsin.agents.drone.routing import Aircraft, NoRouteError, Wind
from tocsin.agents.drone.sky import LiveZones, Outlook, SkySettings, obstacles, utc_s
from tocsin.agents.drone.sorties import Sortie
from tocsin.agents.drone.zones import ZoneFeed
from tocsin.agents.standard import describe
from tocsin.comms.held import Held
from tocsin.comms.keyfiles import write_private
from tocsin.comms.roster import Role
from tocsin.runtime import Agent, Heard, on
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Readings, Report, Revoked
from tocsin.runtime.messages.flight import Errand, FlightApproval, FlightProposal, Telemetry, Wish
from tocsin.runtime.settings import Problem

PLANNING_S = 0.2  # On a Pi: an assumption.
RETRY_S = 30.0
SETTLE_S = 5.0  # After a landing, for the wishes to be made anew.
PROPOSAL_S = 0.8 * FlightProposal.lifetime_s
CARRY_WAITS_S = 1200.0  # After this, carrying messages goes before probing roads.

log = logging.getLogger(__name__)


class DroneSettings(SkySettings, frozen=True):
    aircraft: Aircraft = Aircraft()
    starts: Literal["pilot", "operator"] = "pilot"  # Either way, only the pilot arms.
    chart: Path | None = None  # A page with the latest route on a map, and its reasons.

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if not (self.zones or self.zones_url):
            fix = "add `zones`, with a file or a folder, or `zones_url`"
            yield Problem("zones", "a drone must know where it may not fly", fix)


class Drone(Agent):
    settings: DroneSettings

    def start(self) -> None:
        settings = self.settings
        ((_, self._autopilot),) = self.node.devices(Autopilot)
        self._navigator = Navigator(settings.airspace(), settings.aircraft)
        self._feed = ZoneFeed(source) if (source := settings.zones or settings.zones_url) else None
        self._telemetry, self._wind, self._reports = Telemetry(), Wind(), Held()
        self._wishes: dict[Errand, tuple[tuple[Place, ...], float]] = {}  # With since when.
        self._proposal = self.node.store.get("proposal", FlightProposal)
        self._approved: int | None = None
        self._proposed_s = self._refused_s = -math.inf
        self._unloaded_armed: bool | None = None  # None while it may hold a mission of ours.
        self._stirred = asyncio.Event()
        self.spawn(self._mind())
        if self._feed:
            self.spawn(self._poll(self._feed))

    @on
    def follow_vehicle(self, telemetry: Telemetry) -> None:
        if self._telemetry.battery is None:  # A refusal for want of it need not stand.
            self._refused_s = -math.inf
        self._telemetry = telemetry
        self._stirred.set()

    @on
    def take_wish(self, wish: Wish) -> None:
        since_s = self._wishes.pop(wish.errand, ((), self.now_s))[1]
        if wish.stops:
            self._wishes[wish.errand] = wish.stops, since_s
        self._stirred.set()

    @on
    def note_report(self, heard: Heard[Report]) -> None:
        self._reports.add(heard, self.now_s)
        self._stirred.set()

    @on
    def disbelieve(self, revoked: Revoked) -> None:
        self._reports.forget(revoked.ids)

    @on
    def note_wind(self, heard: Heard[Readings]) -> None:
        air = heard.message.by_quantity()
        if heard.role == Role.NODE and {"wind_speed", "wind_direction"} <= air.keys():
            self._wind = Wind(max(air["wind_speed"], 0.0), air["wind_direction"])

    @on
    def take_approval(self, heard: Heard[FlightApproval]) -> None:
        number = self._proposal.number if self._proposal and self._proposal.waiting else -1
        if heard.role == Role.OPERATOR and heard.message == FlightApproval(self.node.id, number):
            self._approved = number
            self._tell(f"{heard.name} approves flight {number}.")
            self._stirred.set()

    async def _poll(self, feed: ZoneFeed) -> None:
        while True:
            state = await self.node.platform.offload(partial(feed.poll, utc_s(self.node)), 0.0)
            stale = state.age_s(utc_s(self.node)) > 3600 * self.settings.stale_h
            troubles = [*state.errors, *[self._feed_age()] * stale, *state.problems]
            self.report_fault("zones", "; ".join(troubles[:3]) or None)
            if state.changed:
                self._refused_s = -math.inf
                self.publish(LiveZones(state.zones))
            self._stirred.set()
            await asyncio.sleep(self.settings.poll_s)

    def _feed_age(self) -> str:
        if not self._feed:
            return "No published zones are loaded."
        age_h = self._feed.state.age_s(utc_s(self.node)) / 3600
        return f"The zones are {age_h:.0f} h old." if age_h < math.inf else "No zones were read."

    async def _mind(self) -> None:
        """One task does all the planning and loading, so that no two missions can mix."""
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            if not self._telemetry.place:
                continue
            try:
                await (self._fly() if self._telemetry.airborne else self._wait_on_the_ground())
                self.report_fault("mission", None)
            except (DeviceError, OSError) as error:
                self.report_fault("mission", describe(error))
                self._navigator.forget()
                if self._telemetry.airborne:
                    self._tell(f"Take over: {describe(error)}.")
                await asyncio.sleep(RETRY_S / 10 if self._telemetry.airborne else RETRY_S)
                self._stirred.set()

    def _situation(self) -> Situation:
        self._reports.expire(self.now_s)
        published = self._feed.state.zones if self._feed else ()
        known = obstacles(
            self._reports.of(Report), self.now_s, self._telemetry.home or self.node.place
        )
        outlook = self.node.bus.latest(Outlook) or Outlook()
        return Situation(self._telemetry, utc_s(self.node), self._wind, published, known, outlook)

    async def _fly(self) -> None:
        if self._proposal and self._proposal.waiting:
            self._announce(replace(self._proposal, waiting=False, flown=True))
            self._wishes.pop(self._proposal.errand, None)
        proposal, self._unloaded_armed = self._proposal, None
        watch = partial(self._navigator.watch, self._situation(), bool(proposal and proposal.flown))
        trouble, sortie = await self.node.platform.offload(watch, 0.0)
        if trouble:
            self._tell(trouble, sortie.route.explanation if sortie else ())
        if sortie and proposal:
            try:
                await self._load(sortie)
            except PilotsOwnError:
                self._keep(replace(proposal, flown=False))
                self._tell("This is your own mission, so it is left alone.")

    async def _wait_on_the_ground(self) -> None:
        proposal, errand = self._proposal, self._most_pressing()
        if proposal and proposal.waiting:
            holds = partial(self._navigator.still_holds, self._situation())
            fresh = errand is proposal.errand and self.now_s < self._proposed_s + PROPOSAL_S
            if fresh and await self.node.platform.offload(holds, 0.0):
                return await self._start_if_approved(proposal)
            self._announce(replace(proposal, waiting=False))
            self._tell(f"Flight {proposal.number} is withdrawn.")
        elif proposal and proposal.flown:  # It has landed. The mesh need not hear of that.
            self._keep(replace(proposal, flown=False))
            await asyncio.sleep(SETTLE_S)
            return self._stirred.set()
        if errand is not None and self.now_s >= self._refused_s + RETRY_S:
            if await self._propose(errand):
                return None
            self._refused_s = self.now_s
        if (armed := self._telemetry.armed) is not self._unloaded_armed:
            self._navigator.forget()
            await self._autopilot.unload()
            self._unloaded_armed = armed
        return None

    def _most_pressing(self) -> Errand | None:
        carry = self._wishes.get(Errand.CARRY_MESSAGES)
        overdue = carry and self.now_s >= carry[1] + CARRY_WAITS_S
        passed_over = [Errand.PROBE_ROADS] if overdue else []
        return min((errand for errand in self._wishes if errand not in passed_over), default=None)

    async def _propose(self, errand: Errand) -> bool:
        stops = self._wishes[errand][0]
        try:
            if self._feed and self._feed.state.fresh_s is None:
                raise NoRouteError("No route: no zones have been read yet.")
            plan = partial(self._navigator.plan, self._situation(), stops)
            sortie = await self.node.platform.offload(plan, PLANNING_S * len(stops))
        except NoRouteError as error:
            self.report_fault("flight", f"cannot {errand}. {error}")
            return False
        self.report_fault("flight", None)
        await self._load(sortie)
        route, number = sortie.route, (self._proposal.number if self._proposal else 0) + 1
        size = round(route.length_m), round(route.airborne_s)
        self._announce(FlightProposal(number, errand, sortie.stops[0][0], *size))
        self._proposed_s = self.now_s
        what = f"Flight {number} is loaded: {errand}, {size[0] / 1000:.1f} km."
        self._tell(f"{what} {self._feed_age()}", route.explanation)
        return True

    async def _start_if_approved(self, proposal: FlightProposal) -> None:
        approved = self.settings.starts == "operator" and self._approved == proposal.number
        if approved and self._telemetry.armed:
            self._approved = None  # Once: a pilot who stops it has the last word.
            await self._autopilot.start()

    async def _load(self, sortie: Sortie) -> None:
        self._unloaded_armed = None
        items = partial(self._navigator.items, sortie)
        await self._autopilot.load(*await self.node.platform.offload(items, 0.0))
        if path := self.settings.chart:
            draw = partial(self._navigator.chart, sortie, self._situation(), [self._feed_age()])
            try:
                write_private(path, (await self.node.platform.offload(draw, 0.0)).encode())
            except OSError as error:  # No reason to call off a flight.
                self.report_fault("chart", describe(error))

    def _announce(self, proposal: FlightProposal) -> None:
        self._keep(proposal)
        self.share(proposal)

    def _keep(self, proposal: FlightProposal) -> None:
        """On disk, so that an old approval cannot fit a new flight, nor a reboot orphan one."""
        self._proposal = proposal
        self.node.store.put("proposal", proposal)

    def _tell(self, text: str, details: Sequence[str] = ()) -> None:
        """A ground station reads its messages aloud, so the details are for the log alone."""
        log.info("%s: %s", self.node.name, " ".join((text, *details)))
        self._autopilot.tell_pilot(f"Tocsin: {text}")
