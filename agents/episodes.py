"""When a node says again what it senses, and when that is a new episode."""

from msgspec.structs import replace

from tocsin.comms.held import Held, standing_orders
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Hazard, Heard, Report
from tocsin.runtime.messages.answers import Dismissal, PlannedBurn, burn_window_s

REFRESH_S = Report.lifetime_s * 0.4  # One refresh may be lost before the report lapses.
# A drone may see two fires, and one sighting must not replace the other. Smoke spreads further.
FLAMES_M, SMOKE_M = 600.0, 3000.0


class Episodes:
    def __init__(self, next_key: int) -> None:
        # Its own reports, which count as made only once they come back signed, and the answers.
        self.held = Held()
        self.next_key = next_key  # Never reused, so that no old answer can fit a new episode.

    def note_own(self, heard: Heard[Report], now_s: float) -> None:
        self.held.add(heard, now_s)
        self.next_key = max(self.next_key, heard.key + 1)

    def news(self, report: Report, place: Place, now_s: float) -> tuple[Report, int] | None:
        """What to share and under which key, unless the mesh knows enough already."""
        self.held.expire(now_s)
        earlier = (heard for heard in self.held.of(Report) if _continues(report, heard.message))
        last = max(earlier, key=lambda heard: heard.version, default=None)
        if last and (now_s >= last.expires_s or self._outgrew_dismissal(last, report, now_s)):
            last = None
        if report.hazard is Hazard.WILDFIRE:
            report = replace(report, planned=self._keeps_to_a_burn(last, place, now_s))
        if last is None:
            return report, self.next_key
        due = now_s >= last.sent_s + REFRESH_S or _says_more(report, last.message)
        return (report, last.key) if due else None

    def _outgrew_dismissal(self, last: Heard[Report], report: Report, now_s: float) -> bool:
        """Then it is a new episode: told at once, and not covered again if the smoke thins."""
        outgrown = [
            cover.is_outgrown_by(report)
            for dismissal in self.held.of(Dismissal)
            for cover in dismissal.message.covers
            if (cover.origin, cover.episode) == (last.origin, last.key)
            and now_s < dismissal.expires_s
        ]
        return bool(outgrown) and all(outgrown)

    def _keeps_to_a_burn(
        self, last: Heard[Report] | None, place: Place, now_s: float
    ) -> bool | None:
        """Only the witness knows when it sensed what. Earlier smoke is not the burn's."""
        if last and last.message.planned is False:
            return False
        declared = standing_orders(self.held.of(PlannedBurn))
        burns = [burn for burn in declared if burn.message.includes(place)]
        if any(start_s <= now_s < end_s for start_s, end_s in map(burn_window_s, burns)):
            return True
        return False if burns else None


def _continues(report: Report, earlier: Report) -> bool:
    """What a drone smells must not take the place of flames that it has seen."""
    if report.place and earlier.place:
        apart_m = report.place.distance_m(earlier.place)
        near = apart_m <= (FLAMES_M if report.is_of_flames else SMOKE_M)
        if not near or report.is_of_flames != earlier.is_of_flames:
            return False
    return report.hazard is earlier.hazard


def _says_more(report: Report, earlier: Report) -> bool:
    return (
        bool(earlier.doubt and not report.doubt)
        or report.planned != earlier.planned
        or bool(report.planned and report.feels_heat and not earlier.feels_heat)
    )
