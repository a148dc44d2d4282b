"""The readers of users' files, each with sound files to start from."""

import gzip
import json
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import rasterio
from airspaces import NOON_S, feature, ring
from fuzz.table import target
from small_town import write_town

from tocsin.agents import startup
from tocsin.agents.config import NodeConfig, load_node_config
from tocsin.agents.drone import forecast
from tocsin.agents.drone.forecast.advisories import read_decisions
from tocsin.agents.drone.routing.terrain import read_terrain
from tocsin.agents.drone.zones import read_zones
from tocsin.agents.evacuation import tables, threats
from tocsin.agents.evacuation.road_files import read_roads
from tocsin.agents.updates import config_update
from tocsin.agents.warning import wording
from tocsin.agents.warning.reading import read_alerts
from tocsin.comms.keys import Authority, load_keys
from tocsin.comms.operators import operator_id
from tocsin.models.folder import MANIFEST_NAME, SHIPPED, Model
from tocsin.models.imputation.table import read_station_table
from tocsin.models.patterns.files import read_events
from tocsin.runtime.errors import InputError
from tocsin.runtime.logs import by_site, read_log
from tocsin.runtime.sites import read_sites
from tocsin.sim.draft import Draft
from tocsin.sim.harness import ORIGIN
from tocsin.sim.landscape import TerrainSettings, build_landscape
from tocsin.sim.scenario import DEMO
from tocsin.sim.solar import read_solar_year
from tocsin.sim.sweep.journal import HEADER, open_journal

EXAMPLES = Path(__file__).parents[2] / "examples"
HERE = f"{ORIGIN.lat},{ORIGIN.lon}"
MODEL = Model.read()

with TemporaryDirectory() as _name:
    _folder, _authority = Path(_name), Authority(Random(0).randbytes)
    ROADS = read_roads(write_town(_folder).roads)
    _authority.save_node(_authority.enrol("ridge", ORIGIN), _folder)
    _authority.save_root(_folder)
    GRID = rasterio.Affine(0.003, 0, ORIGIN.lon - 0.006, 0, -0.003, ORIGIN.lat + 0.006)
    with rasterio.open(_folder / "t.tif", "w", "GTiff", 4, 4, 1, "EPSG:4326", GRID, "int16") as _r:
        _r.write(np.arange(16, dtype="int16").reshape(1, 4, 4))
    MADE = {path.name: path.read_bytes() for path in _folder.iterdir()}

LOGS = (
    "time,pm25,temp (F)\n2027-01-01T00:00Z,5,70\n2027-01-01T00:02Z,6.5,71\n",
    "Site 4 (UTC+1)\nDatum;Zeit;PM2,5\n;;µg/m3\n13.01.2027;10:00;1,5\n13.01.2027;10:10;2\n",
    "#YY MM DD hh mm WVHT\n#yr mo dy hr mn m\n2005 08 29 11 00 16.9\n2005 08 29 12 00 MM\n",
    "date,site,parameter,value,unit\n1/13/27 1:00 PM,a,pm25,4,ug/m3\n1/13/27 2:00 PM,b,co,1,ppm\n",
    "2027-01-01 00:00:00,pm25=5,rh=40\n2027-01-01 00:01:00,pm25=6,rh=41\n",
    "time,a,b\n46400.5,1,\n46400.75,,2\n46401,3,4\n",
)


@target(*LOGS, file="log.csv")
def log(path):
    by_site([read_log(path)])


@target(gzip.compress(LOGS[0].encode(), mtime=0), file="log.csv.gz")
def packed_log(path):
    read_log(path)


@target(
    '{"time": 1800000000, "pm25": 5}\n{"time": 1800000060, "pm25": 6}\n',
    '{"fields": ["time_stamp", "pm2.5"],\n"data": [[1800000000, 5], [1800000060, 6]]}',
    file="log.json",
)
def json_log(path):
    by_site([read_log(path)])


@target(LOGS[0], LOGS[1], LOGS[5], file="table.csv")
def station_table(path):
    table = read_station_table(path)
    table.write(path, table.field("pm25").values)


@target(
    "a b c\na c\n",
    "1 -1 2 -1 -2\n",
    "time,event,case\n2027-01-01 10:00,door,1\n2027-01-01 10:01,bell,1\n",
    LOGS[0],
    file="events.csv",
)
def sequences(path):
    read_events([path])


@target(f"name,lat,lon,role\na,{HERE},drone\nb,39,-121,\n", "x_m;y_m\n1,5;2\n", file="sites.csv")
def sites(path):
    read_sites(path, ORIGIN)


@target(f"name,lat,lon,households,capacity,language\na,{HERE},3,20,es\n", file="homes.csv")
def homes_and_exits(path):
    tables.read_origins(path), tables.read_destinations(path)


@target("curve,minutes,share\na,10,0.5\na,30,1\n", file="departures.csv")
def departures(path):
    tables.read_departures(path)


@target("Main St\n", f"road,lat,lon,cost,after_min\n,{HERE},2,\nWest Road,,,,5\n", file="c.csv")
def closures(path):
    threats.read_closures(path, ROADS)


@target(f"lat,lon,arrival_min\n{HERE},5\n", f"lat,lon,time\n{HERE},08:30\n", file="fire.csv")
def sightings(path):
    threats.read_fire(path, ROADS)


@target(MADE["t.osm"], file="roads.osm")
def osm(path):
    read_roads(path)


@target(
    """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="x" for="node" attr.name="x" attr.type="double"><default>1</default></key>
<key id="y" for="node" attr.name="y" attr.type="string"/>
<key id="g" for="edge" attr.name="geometry" attr.type="string"/><graph edgedefault="directed">
<node id="1"><data key="x">8</data><data key="y">47</data></node>
<node id="2"><data key="x">8.01</data><data key="y">47</data></node>
<edge source="1" target="2"><data key="g">LINESTRING (8 47, 8.005 47.001, 8.01 47)</data></edge>
</graph></graphml>""",
    file="roads.graphml",
)
def graphml(path):
    read_roads(path)


@target(MADE["t.tif"], file="fire.tif")
def fire_raster(path):
    threats.read_fire(path, ROADS)


@target(MADE["t.tif"], file="ground.tif")
def terrain_raster(path):
    read_terrain(path)


@target(MADE["t.tif"], file="ground.tif")
def landscape_raster(path):
    build_landscape(TerrainSettings(elevation=path, fuel_model=1))


_DAILY = {"day": ["ANY"], "startTime": "07:00Z", "endEvent": "SS"}
_VOLUME = {
    "outline_circle": {"center": {"lat": 47, "lng": 8}, "radius": {"value": 300, "units": "M"}},
    "altitude_upper": {"value": 500, "reference": "W84", "units": "M"},
}
_END = {"value": "2027-01-16T00:00:00Z", "format": "RFC3339"}
_LAYER = {"upperLimit": 400, "uomDimensions": "FT", "upperVerticalReference": "AGL"}
_OUTLINE = {"horizontalProjection": {"type": "Polygon", "coordinates": [ring(0, 0, 99, 99)]}}


@target(
    json.dumps(feature(0, 0, 99, 99, upperLimit="FL 50", applicability=[{"schedule": [_DAILY]}])),
    json.dumps({"UASZoneList": [{"identifier": "a", "geometry": [_LAYER | _OUTLINE]}]}),
    json.dumps({"details": {"volumes": [{"volume": _VOLUME, "time_end": _END}]}}),
    """<XNOTAM-Update><Not><TFRAreaGroup><aseTFRArea><valDistVerUpper>900</valDistVerUpper>
<ScheduleGroup><dateEffective>2027-01-10T00:00:00</dateEffective></ScheduleGroup></aseTFRArea>
<abdMergedArea><Avx><geoLat>340000N</geoLat><geoLong>1170000W</geoLong></Avx>
<Avx><geoLat>34.5N</geoLat><geoLong>117.0W</geoLong></Avx>
<Avx><geoLat>34.0N</geoLat><geoLong>117.05W</geoLong></Avx>
</abdMergedArea></TFRAreaGroup></Not></XNOTAM-Update>""",
    file="zones.json",
)
def zones(path):
    for zone in read_zones(path).zones:
        zone.active(NOON_S, NOON_S + 7200)


@target(
    f"time,lat,lon,type\n2027-01-13 10:00,{HERE},Fire: GAS\n2027-01-13 11:00,{HERE},EMS\n",
    f"date,time,lat,lon\n13/01/2027,10:00,{HERE}\n",
    f"time,lat,lon\n46400.5,{HERE}\n",
    file="calls.csv",
)
def emergency_calls(path):
    forecast.read_events(path)


@target("id,decision\nab,accept\ncd,\n", file="decisions.csv")
def decisions(path):
    read_decisions(path)


def _forecaster():
    return forecast.Forecaster(forecast.Events.of([]), forecast.ForecastSettings())


@target(_forecaster().state())
def forecast_state(data, _):
    _forecaster().restore(data)


@target(
    """<?xml version="1.0" encoding="UTF-8"?><alert xmlns="urn:oasis:names:tc:emergency:cap:1.2">
<identifier>a</identifier><sent>2027-01-01T00:00:00-07:00</sent><info><event>Fire</event>
<parameter><valueName>a</valueName><value>b</value></parameter>
<area><circle>39,-121 2</circle></area></info></alert>""",
    file="alert.xml",
)
def cap(path):
    read_alerts(path)


@target(
    'languages:\n  es:\n    events: {wildfire: Fuego}\n    route: "Por {route}."\n'
    '    evacuate: {short: "{event}: {area}", long: "Salga de {area}"}\n',
    file="templates.yaml",
)
def templates(path):
    wording.Wording(path)


# A whole year is too slow to damage often, so these few hours are refused even when sound.
@target(
    "time,ghi_w_m2,temp_c\n2027-01-01 11:00,500,5\n2027-01-01 12:00,600,6\n",
    "1,Town,CA,-8,39,-121,400\nDate (MM/DD/YYYY),Time (HH:MM),GHI (W/m^2),Dry-bulb (C)\n"
    "01/01/1999,11:00,500,5\n01/01/1999,12:00,600,6\n",
    "Location ID,Latitude,Longitude,Time Zone,Elevation,Local Time Zone\n1,39,-121,-8,400,-8\n"
    "Year,Month,Day,Hour,Minute,GHI,Temperature\n2020,1,1,11,30,500,5\n",
    file="solar.csv",
)
def solar_year(path):
    try:
        read_solar_year(path)
    except InputError as error:
        if "sizing needs" not in str(error):
            raise


@target((SHIPPED / MANIFEST_NAME).read_bytes())
def model_folder(data, folder):
    MODEL.write(folder)
    (folder / MANIFEST_NAME).write_bytes(data)
    Model.read(folder)


def _keys_with(name, data, folder):
    for each, content in (MADE | {name: data}).items():
        (folder / each).write_bytes(content)
    return folder


@target(MADE["node.key"])
def node_key(data, folder):
    load_keys(_keys_with("node.key", data, folder))


@target(MADE["root.key"])
def root_key(data, folder):
    Authority.load(_keys_with("root.key", data, folder))


@target(MADE["roster.json"])
def roster(data, folder):
    load_keys(_keys_with("roster.json", data, folder))


@target('{"version": 1, "id": 2, "salt": "", "locked_key": "", "members": []}', file="ann.key")
def operator_key(path):
    operator_id(path)


@target(
    "name: a\nplace: {lat: 39, lon: -121}\nsampling: &a {calm_s: 600}\nstate_dir: ~/${A:-b}\n"
    "sensors: [{use: pms5003, device: /dev/a}]\ngauge: system\npower: {idle_w: 0.6}\n"
    "links:\n  - {use: rnode, device: /dev/b, frequency_mhz: 869.5}\n  - {use: mqtt, host: a}\n",
    "autopilot: {use: mavlink, address: 'tcp:127.0.0.1:5760'}\n"
    "agents: [{use: drone, zones: ., aircraft: {height_max_m: 100}}, {use: gateway, port: 8470}]\n",
    file="node.yaml",
)
def node_config(path):
    load_node_config(path)


@target("sampling: &a {calm_s: 600}\nconsensus:\n  <<: {}\n", file="changes.yaml")
def config_changes(path):
    startup.updated(NodeConfig(), config_update(path))


@target(msgspec.msgpack.encode({"sampling": {"calm_s": 600.0}, "detection": {}}))
def packed_config_changes(data, _):
    startup.updated(NodeConfig(), data)


@target(DEMO.read_bytes(), (EXAMPLES / "december.yaml").read_bytes(), file="scenario.yaml")
def scenario(path):
    Draft.of(path).changed({"radio.power_dbm": 14}).text(path.parent)


@target(HEADER + b'{"key": "a", "result": {"seed": 1}}\n', file="journal")
def sweep_journal(path):
    with open_journal(path):
        pass
