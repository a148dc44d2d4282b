"""A LoRa channel with path loss, listen before talk, collisions, capture and half duplex."""

import asyncio
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from random import Random

import numpy as np
from numpy.typing import NDArray

from tocsin.comms.airtime import WINDOW_S, LoraSettings
from tocsin.runtime.settings import Fraction, NonNegative, Positive
from tocsin.sim.landscape import CELL_M, Landscape, Points

NOISE_FIGURE_DB = 6.0
CAPTURE_DB = 6.0
SENSING_MARGIN_DB = 3.0  # A frame this far under the sensitivity still shows as a busy channel.
BACKOFF_SLOTS = 16
LIGHT_M_PER_US = 299.79
PROFILE_POINTS = 40


class RadioSettings(LoraSettings, frozen=True):
    antenna_height_m: Positive = 1.0
    shadowing_db: NonNegative = 3.0  # Fixed for each directed link.
    fading_db: NonNegative = 0.0  # Drawn for each frame.
    packet_loss: Fraction = 0.0  # On top of everything else.

    @property
    def sensitivity_dbm(self) -> float:
        noise_dbm = -174 + 10 * math.log10(self.bandwidth_khz * 1000) + NOISE_FIGURE_DB
        return noise_dbm - 2.5 * (self.spreading_factor - 4)

    @property
    def loss_model_db(self) -> tuple[float, float]:
        """3GPP suburban macro: the loss at 1 km, and what each tenfold distance adds."""
        height_m = self.antenna_height_m
        at_1_km = 45.5 + (35.46 - 1.1 * height_m) * math.log10(self.frequency_mhz)
        at_1_km += 0.7 * height_m - 13.82 * math.log10(height_m)
        return at_1_km, 44.9 - 6.55 * math.log10(height_m)

    def signal_dbm(
        self, from_m: complex, to_m: Points, terrain: Landscape | None = None, aloft_m: float = 0.0
    ) -> NDArray[np.float64]:
        """At each of `to_m`, before shadowing and fading. Being aloft only helps over terrain."""
        at_1_km, per_decade = self.loss_model_db
        distances_km = np.maximum(np.abs(to_m - from_m) / 1000, 0.01)
        signal_dbm: NDArray[np.float64] = (
            self.power_dbm - at_1_km - per_decade * np.log10(distances_km)
        )
        if terrain:
            luck_db = SENSING_MARGIN_DB + 4 * (self.shadowing_db + self.fading_db)
            near = (signal_dbm > self.sensitivity_dbm - luck_db) & (distances_km > CELL_M / 1000)
            signal_dbm[near] -= self._diffraction_db(from_m, to_m[near], terrain, aloft_m)
        return signal_dbm

    def _diffraction_db(
        self, from_m: complex, to_m: Points, terrain: Landscape, aloft_m: float
    ) -> NDArray[np.float64]:
        """The worst obstacle as a knife edge (ITU-R P.526). Grazing is in the loss model."""
        along, path_m = np.linspace(0, 1, PROFILE_POINTS + 2), (to_m - from_m)[:, None]
        ground_m = terrain.height_m(from_m + along * path_m)
        start_m, end_m = ground_m[:, :1] + aloft_m, ground_m[:, -1:]
        sight_m = self.antenna_height_m + start_m * (1 - along) + end_m * along
        wavelength_m, inner = LIGHT_M_PER_US / self.frequency_mhz, along[1:-1]
        fresnel_m = np.sqrt(wavelength_m * np.abs(path_m) * inner * (1 - inner) / 2)
        depth = ((ground_m - sight_m)[:, 1:-1] / fresnel_m).max(axis=1, initial=0)
        return np.asarray(20 / math.log(10) * (np.arcsinh(depth - 0.1) + math.asinh(0.1)))


@dataclass(slots=True, eq=False)
class _Reception:
    rssi_dbm: float
    began_s: float
    decodable: bool
    intact: bool


@dataclass(slots=True, eq=False)
class Radio:
    hearers: list[tuple[Radio, float]] = field(default_factory=list)  # With their signal.
    listener: Callable[[bytes, float], None] | None = None  # None while it is off.
    side: int = 0  # Radios on different sides of a partition do not hear each other.
    sending: bool = False
    incoming: list[_Reception] = field(default_factory=list)  # Oldest first.
    sent: list[tuple[float, float]] = field(default_factory=list)  # Start and airtime.

    def senses(self, begun_by_s: float) -> bool:
        return bool(self.incoming) and self.incoming[0].began_s <= begun_by_s


class Channel:
    def __init__(
        self,
        settings: RadioSettings,
        positions_m: Sequence[tuple[float, float]],
        seed: int,
        terrain: Landscape | None = None,
    ) -> None:
        """With a `terrain`, positions count from its origin."""
        self.settings = settings
        self.radios = [Radio() for _ in positions_m]
        self.links: list[tuple[int, int]] = []  # Sender and receiver, where frames can be decoded.
        self._random = Random(f"{seed} channel")
        self._slot_s = 2.5 * settings.symbol_s + 0.0076
        self._sensitivity_dbm = settings.sensitivity_dbm
        self._points_m = np.array([complex(*position_m) for position_m in positions_m])
        self._terrain = terrain
        self._audible_dbm = self._sensitivity_dbm - max(SENSING_MARGIN_DB, 2.5 * settings.fading_db)
        self._shadows = shadows = np.random.default_rng(self._random.getrandbits(64))
        self.shade(shadows.normal(0, settings.shadowing_db, len(positions_m)) for _ in positions_m)

    def shade(self, extra_losses_db: Iterable[NDArray[np.float64]]) -> None:
        """Set the loss beyond that of the path: for each sender, a row of receivers."""
        settings, points_m = self.settings, self._points_m
        self.links = []
        for sender, (radio, extra_db) in enumerate(zip(self.radios, extra_losses_db, strict=True)):
            rssi_dbm = settings.signal_dbm(points_m[sender], points_m, self._terrain) - extra_db
            rssi_dbm[sender] = -np.inf
            audible = np.flatnonzero(rssi_dbm >= self._audible_dbm).tolist()
            radio.hearers = [(self.radios[n], float(rssi_dbm[n])) for n in audible]
            self.links += [(sender, n) for n in audible if rssi_dbm[n] >= self._sensitivity_dbm]

    def move(self, index: int, point_m: complex, aloft_m: float) -> None:
        """Each new place has its own shadowing. `links` stay as they were at the start."""
        settings, moved = self.settings, self.radios[index]
        self._points_m[index] = point_m
        path_dbm = settings.signal_dbm(point_m, self._points_m, self._terrain, aloft_m)
        path_dbm[index] = -np.inf
        shadows_db = self._shadows.normal(0, settings.shadowing_db, (2, len(path_dbm)))
        moved.hearers = []
        for other, out_dbm, in_dbm in zip(
            self.radios, *(path_dbm - shadows_db).tolist(), strict=True
        ):
            other.hearers = [hearer for hearer in other.hearers if hearer[0] is not moved]
            if out_dbm >= self._audible_dbm:
                moved.hearers.append((other, out_dbm))
            if in_dbm >= self._audible_dbm:
                other.hearers.append((moved, in_dbm))

    async def send(self, radio: Radio, frame: bytes) -> float:
        """Wait for a clear channel, transmit, and return the airtime."""
        now = asyncio.get_running_loop().time
        while radio.senses(now() - self._slot_s):  # noqa: ASYNC110
            await asyncio.sleep(self._slot_s * self._random.uniform(1, 2 * BACKOFF_SLOTS))
        return await self.transmit(radio, frame)

    async def transmit(self, radio: Radio, frame: bytes) -> float:
        now_s, airtime_s = asyncio.get_running_loop().time(), self.settings.airtime_s(len(frame))
        receptions = self._begin(radio, now_s)
        radio.sent.append((now_s, airtime_s))
        try:
            await asyncio.sleep(airtime_s)
        finally:  # Power may fail in mid-frame.
            radio.sending = False
            for hearer, reception in receptions:
                hearer.incoming.remove(reception)
        for hearer, reception in receptions:
            if reception.intact and hearer.listener:
                hearer.listener(frame, reception.rssi_dbm)
        return airtime_s

    def duty_cycle_violations(self) -> int:
        return sum(self.overruns(radio.sent) for radio in self.radios)

    def overruns(self, sent: Sequence[tuple[float, float]]) -> int:
        """Frames that ended an hour with too much airtime, judged from the air alone."""
        return int((self.duty_cycle_used(sent) > 1 + 1e-9).sum())

    def duty_cycle_used(self, sent: Sequence[tuple[float, float]]) -> NDArray[np.float64]:
        """The share of its allowance that one radio had used in the hour up to each frame."""
        starts_s, airtimes_s = np.reshape(sent, (-1, 2)).T
        ends_s, totals_s = starts_s + airtimes_s, np.cumsum([0, *airtimes_s])
        in_hour_s = totals_s[1:] - totals_s[np.searchsorted(ends_s, ends_s - WINDOW_S, "right")]
        return np.asarray(in_hour_s / (self.settings.duty_cycle_allowed * WINDOW_S))

    def _begin(self, radio: Radio, now_s: float) -> list[tuple[Radio, _Reception]]:
        fading_db, loss, random = self.settings.fading_db, self.settings.packet_loss, self._random
        weakest_dbm = self._sensitivity_dbm
        radio.sending = True
        for reception in radio.incoming:
            reception.intact = False
        receptions = []
        for hearer, rssi_dbm in radio.hearers:
            if fading_db:
                rssi_dbm += random.gauss(0, fading_db)
            if hearer.side != radio.side or rssi_dbm < weakest_dbm - SENSING_MARGIN_DB:
                continue
            decodable = rssi_dbm >= weakest_dbm
            intact = decodable and hearer.listener is not None and not hearer.sending
            if loss and random.random() < loss:
                intact = False
            for other in hearer.incoming if decodable else ():
                if other.decodable:
                    intact &= rssi_dbm >= other.rssi_dbm + CAPTURE_DB
                    other.intact &= other.rssi_dbm >= rssi_dbm + CAPTURE_DB
            reception = _Reception(rssi_dbm, now_s, decodable, intact)
            hearer.incoming.append(reception)
            receptions.append((hearer, reception))
        return receptions
