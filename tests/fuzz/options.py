"""The parsers of what is typed after an option, each with sound text."""

import os

from click import BadParameter
from fuzz.files import ROADS
from fuzz.table import target

from tocsin.agents.evacuation.closures import road_order
from tocsin.cli.air import parse_moment
from tocsin.cli.planning import parse_wind
from tocsin.cli.shell import parse_place
from tocsin.cli.sweep import parse_setting
from tocsin.runtime.errors import InputError
from tocsin.sim.draft import Draft
from tocsin.sim.scenario import DEMO
from tocsin.sim.survey.box import Box
from tocsin.sim.survey.town import downloads

REFUSALS = (InputError, BadParameter)
DRAFT = Draft.of(DEMO)


@target(
    "radio.power_dbm=14,22", "fires=[{at_h: 1, place: {lat: 39, lon: -121}}]", refusals=REFUSALS
)
def set_option(data, _):
    key, values = parse_setting(os.fsdecode(data))
    DRAFT.changed({key: values[-1]}).fingerprint()


@target("-105.1,39.42,-105.05,39.48")
def bbox_option(data, _):
    downloads(Box.parse(os.fsdecode(data)))


@target("NE,12,0.5", refusals=REFUSALS)
def wind_option(data, _):
    parse_wind(os.fsdecode(data))


@target("39.81,-121.44", refusals=REFUSALS)
def place_option(data, _):
    parse_place(os.fsdecode(data))


@target("2027-08-14T12:00Z|", "14 Aug 2027 1:30 PM|America/Denver", refusals=REFUSALS)
def time_options(data, _):
    time, _, zone = os.fsdecode(data).partition("|")
    parse_moment(time, zone)


@target("Main St", "39.0,-121.0")
def road_argument(data, _):
    road_order(ROADS, os.fsdecode(data), "the map", closed=True)
