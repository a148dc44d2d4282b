"""Where restrictions are likely in the next two hours, from past emergencies."""

from tocsin.agents.drone.forecast.advisories import Advisory, as_constraints, read_decisions
from tocsin.agents.drone.forecast.events import Event, Events, read_events
from tocsin.agents.drone.forecast.evidence import Evidence
from tocsin.agents.drone.forecast.forecaster import Forecaster, ForecastSettings

__all__ = [
    "Advisory",
    "Event",
    "Events",
    "Evidence",
    "ForecastSettings",
    "Forecaster",
    "as_constraints",
    "read_decisions",
    "read_events",
]
