"""Routing and anticipation. Name parts to run only those: `python -m bench.route helsinki`."""

import sys

from bench import drones
from bench.common import data_folder, publish
from bench.routes import calls, finland, helsinki

PARTS = {
    "helsinki": helsinki.figures,
    "finland": finland.figures,
    "forecast": calls.forecast_figures,
    "anticipation": calls.anticipation_figures,
    "drones": drones.figures,
}

if __name__ == "__main__":
    folder = data_folder()
    publish([figure for name in sys.argv[1:] or PARTS for figure in PARTS[name](folder)])
