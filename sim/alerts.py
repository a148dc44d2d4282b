"""The public warnings that a run's verdicts would have led to, as CAP exercises."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tocsin.agents.warning.agent import save_cap
from tocsin.agents.warning.issuer import Issuer
from tocsin.agents.warning.wording import Wording
from tocsin.runtime.messages.public import PublicWarning
from tocsin.sim.film import Shot
from tocsin.sim.scenario import Scenario

SENDER = "tocsin-simulation"

type Warnings = list[tuple[float, PublicWarning]]


def warnings_of(scenario: Scenario, shots: Iterable[Shot]) -> Iterator[tuple[float, PublicWarning]]:
    issuer = Issuer(SENDER, scenario.name, Wording(), exercise=True, delegated=True)
    start_wall_s = scenario.zoned_start.timestamp()
    for shot in shots:
        for warning in issuer.from_verdicts(shot.verdicts, shot.time_s, start_wall_s + shot.time_s):
            yield shot.time_s, warning


def write_alerts(warnings: Warnings, folder: Path) -> list[Path]:
    """They take the place of an earlier run's in `folder`."""
    for earlier in folder.glob(f"{SENDER}-*.xml"):
        earlier.unlink()
    return [save_cap(warning, folder) for _, warning in warnings]
