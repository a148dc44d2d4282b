"""A stolen node in the simulator: it says whatever one node's real keys allow."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random

from tocsin.comms.frames import Frame
from tocsin.comms.keyring import Keyring
from tocsin.comms.kinds import REPORT, kind_of
from tocsin.comms.records import Record
from tocsin.comms.wire import RejectedError
from tocsin.runtime.messages import Hazard, Level, Notice, Outgoing, Report, Revocation, Shared
from tocsin.runtime.messages.answers import Acknowledgement, Cover, Dismissal, PlannedBurn
from tocsin.runtime.messages.public import RoadReport
from tocsin.sim.station import Station

FIRST_NUMBER = 1 << 20  # Past every counter and version that the node had used.
FLOOD_RECORDS = 150
RECORDS_A_FRAME = 2


class Thief:
    def __init__(self, station: Station, random: Random, tell: Callable[[str], object]) -> None:
        station.unplugged = True
        station.lose_power("stolen")
        self._keys, self._radio, self._channel = (
            station.keys,
            station.radio,
            station.network.channel,
        )
        self._random, self._tell = random, tell
        self._keyring = Keyring(station.keys)
        self._number = FIRST_NUMBER
        self._others = [
            member for member in self._keys.roster.values() if member.id != self._keys.id
        ]
        self._taped: deque[bytes] = deque(maxlen=200)
        self._reports: dict[Record, None] = {}
        self._radio.listener = self._overhear
        self._task = station.network.loop.create_task(self._lie())

    def stop(self) -> None:
        self._radio.listener = None
        self._task.cancel()

    def _overhear(self, sealed: bytes, _: float) -> None:
        self._taped.append(sealed)
        with suppress(RejectedError):
            records = self._keyring.open(sealed, 0.0)[0].records
            self._reports |= {record: None for record, _ in records if record.kind == REPORT.number}

    async def _lie(self) -> None:
        lies = {
            "reports fires at its neighbours' places": self._false_reports,
            "signs in others' names": self._forgeries,
            "gives an operator's orders": self._orders,
            "replays frames": self._replays,
            "relays reports as old": self._ageing,
            "forges a counter": self._false_counter,
            "floods": self._flood,
        }
        while True:
            name = self._random.choice(list(lies))
            for count, sealed in enumerate(lies[name]()):
                if not count:
                    self._tell(name)
                await self._channel.send(self._radio, sealed)  # It keeps to no duty cycle.
                await asyncio.sleep(self._random.uniform(0, 0.5))
            if name == "floods":
                del lies[name]
            await asyncio.sleep(self._random.uniform(5, 240))

    def _false_reports(self) -> Iterator[bytes]:
        for member in self._random.sample(self._others, 3):
            report = Report(Hazard.WILDFIRE, place=member.place)
            yield self._frame(self._signed(report, self._random.randrange(8)))

    def _forgeries(self) -> Iterator[bytes]:
        for member in self._others:
            yield self._frame(self._signed(Report(Hazard.WILDFIRE), 0, member.id))
        for order, key in self._commands():  # The operator was enrolled last.
            yield self._frame(self._signed(order, key, self._others[-1].id))

    def _orders(self) -> Iterator[bytes]:
        for order, key in self._commands():
            yield self._frame(self._signed(order, key))

    def _commands(self) -> Iterator[tuple[Shared, int]]:
        victim, reports = self._random.choice(self._others[:-1]), list(self._reports)[-5:]
        covers = tuple(Cover(r.origin, r.key, FIRST_NUMBER, False, {}) for r in reports)
        yield Dismissal(Hazard.WILDFIRE, covers), 0
        yield PlannedBurn(victim.place, 5000, 86_400), 0
        yield Revocation(), victim.id
        yield RoadReport(place=victim.place, closed=True), 0
        yield Acknowledgement(Level.CONFIRMED, tuple((r.origin, r.key) for r in reports)), 0

    def _replays(self) -> Iterator[bytes]:
        yield from self._random.sample(self._taped, min(len(self._taped), 6))
        for record in list(self._reports)[:3]:  # As news, in frames of its own.
            yield self._frame(record)

    def _ageing(self) -> Iterator[bytes]:
        for record in list(self._reports)[-4:]:
            yield self._frame(record, age_s=Report.lifetime_s)

    def _false_counter(self) -> Iterator[bytes]:
        victim = self._random.choice(self._others[:-1])
        counter = self._random.choice((5000, (1 << 31) - 1000, (1 << 32) - 1))
        yield self._keyring.seal(Frame(victim.id, counter))

    def _flood(self) -> Iterator[bytes]:
        message = self._random.choice((Notice("!"), Report(Hazard.SMOKE), RoadReport("A")))
        for key in range(0, FLOOD_RECORDS, RECORDS_A_FRAME):
            yield self._frame(*(self._signed(message, key + n) for n in range(RECORDS_A_FRAME)))

    def _signed(self, message: Shared, key: int, origin: int | None = None) -> Record:
        self._number += 1
        signer, body = (
            (self._keys.signing_key, origin or self._keys.id),
            Outgoing.of(message, key).body,
        )
        return Record.create(*signer, kind_of(type(message)), key, self._number, body)

    def _frame(self, *records: Record, age_s: float = 0.0) -> bytes:
        self._number += 1
        return self._keyring.seal(Frame(self._keys.id, self._number, [(r, age_s) for r in records]))
