"""Four roads, 200 households and two exits."""

from tocsin.agents.evacuation.agent import PlannerSettings
from tocsin.sim.harness import ORIGIN

JUNCTIONS_M = {"w": (-1500, 0), "a": (0, 0), "b": (300, 0), "e": (2500, 0), "n": (0, 400)}
WAYS = {"wa": "West Road", "ab": "Main Street", "be": "East Road", "an": "Hill Street"}


def write_town(tmp_path):
    at = {key: ORIGIN.moved(*offset_m) for key, offset_m in JUNCTIONS_M.items()}
    ids = {key: number for number, key in enumerate(at, start=1)}
    nodes = [
        f'<node id="{ids[key]}" lat="{p.lat:.7f}" lon="{p.lon:.7f}"/>' for key, p in at.items()
    ]
    ways = [
        f'<way id="{i}"><nd ref="{ids[a]}"/><nd ref="{ids[b]}"/><tag k="highway" v="residential"/>'
        f'<tag k="name" v="{name}"/></way>'
        for i, ((a, b), name) in enumerate(WAYS.items(), start=1)
    ]
    (tmp_path / "t.osm").write_text(f'<osm version="0.6">{"".join(nodes + ways)}</osm>')
    (tmp_path / "o.csv").write_text(f"lat,lon,households\n{at['n'].lat},{at['n'].lon},200\n")
    rows = [f"{name},{at[name[0]].lat},{at[name[0]].lon}" for name in ("west", "east")]
    (tmp_path / "e.csv").write_text("\n".join(["name,lat,lon", *rows]))
    return PlannerSettings(tmp_path / "t.osm", tmp_path / "o.csv", tmp_path / "e.csv")
