"""What `tocsin route` makes of its answer: files, JSON and words."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tocsin.agents.drone.routing import Aircraft, Airspace, Flight, NoRouteError, Route, fence_for
from tocsin.agents.drone.routing.export import as_geojson, as_json, as_plan
from tocsin.cli.shell import say

if TYPE_CHECKING:
    from tocsin.agents.drone.forecast import Evidence

FORMATS = (".geojson", ".json", ".plan", ".html")


def write_file(
    path: Path,
    answer: Route | NoRouteError,
    flight: Flight,
    airspace: Airspace,
    aircraft: Aircraft,
    evidence: list[Evidence],
    notes: list[str],
) -> list[str]:
    """Gives what the user should know about the file."""
    flown = answer if isinstance(answer, Route) else answer.way_out
    if path.suffix.lower() == ".html":
        from tocsin.agents.drone.chart import route_page

        path.write_text(route_page(answer, flight, airspace, evidence, notes), "utf-8")
    elif not flown:
        return [
            f"{path} was not written"
            + ("; it is from an earlier flight." if path.exists() else ".")
        ]
    elif path.suffix.lower() == ".plan":
        path.write_text(json.dumps(as_plan(flown, airspace, aircraft), indent=1))
        if left_out := fence_for(flown, airspace).left_out:
            return [f"{path}: the fence has no room for {len(left_out)} zones near the route."]
    else:
        path.write_text(json.dumps(as_geojson(flown)))
    return []


def answer_as_json(answer: Route | NoRouteError) -> dict[str, Any]:
    if isinstance(answer, Route):
        return as_json(answer)
    way_out = answer.way_out and as_json(answer.way_out)
    why = {"error": str(answer), "blocking": answer.blocking}
    return {"waypoints": [], "length_m": None, **why, "way_out": way_out}


def tell(answer: Route | NoRouteError, evidence: list[Evidence], ages: list[str]) -> None:
    first = answer if isinstance(answer, Route) else answer.way_out
    titles = ("Route" if first is answer else "Way out", "Way home")
    for title, flown in zip(titles, (first, first and first.way_home), strict=True):
        if flown:
            say(
                f"{title}: {flown.length_m / 1000:.2f} km, {flown.airborne_s / 60:.1f} min aloft",
                bold=True,
            )
            say("\n".join(flown.explanation))
            for waypoint in as_json(flown)["waypoints"]:
                wait = "  wait {wait_s:.0f} s" if waypoint["wait_s"] else ""
                say(("  {time}  {lat:.6f}, {lon:.6f}  {height_m:4.0f} m" + wait).format(**waypoint))
    for each in evidence[:1]:
        say(" ".join(each.sentences))
    say("\n".join(ages))


def spell_age(age_s: float) -> str:
    if age_s < 7200:
        return f"{age_s / 60:.0f} min"
    return f"{age_s / 3600:.0f} h" if age_s < 172_800 else f"{age_s / 86_400:.0f} days"
