"""The public warnings that a run's verdicts would have led to, as CAP exercises."""

from pathlib import Path

from tocsin.agents.warning.agent import save_cap
from tocsin.agents.warning.issuer import Issuer
from tocsin.agents.warning.wording import Wording
from tocsin.sim.run import Outcome

SENDER = "tocsin-simulation"


def write_alerts(outcome: Outcome, folder: Path) -> list[Path]:
    """They take the place of an earlier run's in `folder`."""
    scenario = outcome.world.scenario
    issuer = Issuer(SENDER, scenario.name, Wording(), exercise=True, delegated=True)
    for earlier in folder.glob(f"{SENDER}-*.xml"):
        earlier.unlink()
    start_wall_s = scenario.zoned_start.timestamp()
    return [
        save_cap(warning, folder)
        for shot in outcome.shots
        for warning in issuer.from_verdicts(shot.verdicts, shot.time_s, start_wall_s + shot.time_s)
    ]
