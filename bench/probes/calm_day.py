"""A calm day of full nodes that sample once a minute: `calm_day NODES HOURS`."""

import json
import sys
import time

from tocsin.agents.config import Behaviour
from tocsin.power.sampling import SamplingSettings
from tocsin.sim.run import simulate
from tocsin.sim.scenario import Layout, Scenario

scenario = Scenario(
    duration_h=float(sys.argv[2]),
    nodes=Layout(count=int(sys.argv[1])),
    node=Behaviour(sampling=SamplingSettings(fastest_s=60, calm_s=60)),
)
summary = simulate(scenario).summary
assert summary["agent_crashes"] == summary["brownouts"] == 0
print(json.dumps(time.process_time()))
