"""`tocsin route`."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tocsin.cli.air import (
    event_options,
    ground_option,
    load_forecaster,
    load_zones,
    parse_moment,
    zone_options,
)
from tocsin.cli.shell import (
    FILE,
    OUT_FILE,
    Number,
    example,
    json_option,
    parse_place,
    print_json,
    say,
)

if TYPE_CHECKING:
    from tocsin.agents.drone.routing import Aircraft, Airspace, NoRouteError, Route
    from tocsin.runtime.geo import Place

NO_ROUTE_STATUS = 1
PLACE: dict[str, Any] = {"type": parse_place, "metavar": "LAT,LON"}
METRES = Number(0, 10_000)
POSITIVE = Number(0.1, 10_000)


@click.command(
    epilog=example(
        "tocsin route --zones finland.json --from 60.16,24.80 --to 60.21,25.10 "
        "--out flight.plan --out flight.html"
    )
)
@zone_options
@click.option("--from", "start", required=True, help="The start.", **PLACE)
@click.option("--to", "goal", required=True, help="The goal.", **PLACE)
@click.option(
    "--depart", metavar="TIME", default="now", help="UTC unless it, or --timezone, says otherwise."
)
@click.option(
    "--max-height",
    "height_max_m",
    type=Number(5, 10_000),
    help="Metres above the ground. [default: 120]",
)
@click.option("--terrain", type=FILE, help="A raster of the ground's height above sea level.")
@ground_option
@click.option(
    "--out", "outs", type=OUT_FILE, multiple=True, help="A .geojson, .plan or .html. Repeatable."
)
@click.option(
    "--aircraft", "aircraft_file", type=FILE, help="YAML: speed, climb, heights, endurance."
)
@click.option("--speed", "speed_m_s", type=POSITIVE, help="Through the air, in m/s. [default: 15]")
@click.option("--endurance", "endurance_min", type=POSITIVE, help="Minutes on a full battery.")
@click.option("--battery", type=Number(0, 1), default=1.0, help="The share that is left.")
@click.option("--home", help="Turn at the goal, and land here.", **PLACE)
@click.option("--height", type=METRES, default=0.0, help="At the start, if already in the air.")
@click.option(
    "--wind",
    type=(Number(0, 100), Number(0, 360)),
    default=(0, 0),
    metavar="M/S FROM_DEG",
    help="One wind for the whole flight.",
)
@click.option(
    "--max-wait", type=Number(0, 2880), default=60, show_default=True, help="Minutes on the ground."
)
@click.option("--margin", type=METRES, default=30, show_default=True, help="Metres from any zone.")
@click.option("--authorised", metavar="ID", multiple=True, help="A zone you may enter. Repeatable.")
@click.option(
    "--events", "logs", type=FILE, multiple=True, help="Past events, to anticipate restrictions."
)
@event_options
@json_option
def route(
    sources: tuple[str, ...],
    start: Place,
    goal: Place,
    depart: str,
    height_max_m: float | None,
    terrain: Path | None,
    ground_m: tuple[float, float] | None,
    outs: tuple[Path, ...],
    aircraft_file: Path | None,
    speed_m_s: float | None,
    endurance_min: float | None,
    battery: float,
    home: Place | None,
    height: float,
    wind: tuple[float, float],
    max_wait: float,
    margin: float,
    authorised: tuple[str, ...],
    logs: tuple[Path, ...],
    as_json: bool,
    **reading: Any,
) -> None:
    """Plan a drone's flight around restricted airspace. The status is 1 if there is no route."""
    from tocsin.agents.drone import routing
    from tocsin.agents.drone.routing.airspace import GROUND_UNKNOWN_M
    from tocsin.cli.route_output import FORMATS, answer_as_json, spell_age, tell, write_file

    if not sources:
        raise click.UsageError("Missing option '--zones'.")
    if unknown := [path for path in outs if path.suffix.lower() not in FORMATS]:
        raise click.UsageError(f"--out {unknown[0]}: end its name in {', '.join(FORMATS)}")
    if (home or battery < 1) and not (aircraft_file or endurance_min):
        raise click.UsageError("--home and --battery need --endurance or --aircraft")
    depart_s = parse_moment(depart, reading["timezone"])
    aircraft = _aircraft(
        aircraft_file, height_max_m=height_max_m, speed_m_s=speed_m_s, endurance_min=endurance_min
    )
    (zones, problems), ages_s = load_zones(sources)
    notes = [
        f"--authorised {id}: no zone has that id"
        for id in sorted({*authorised} - {z.id for z in zones})
    ]
    forecaster, risks = None, []
    if logs:
        forecaster, left_out, _ = load_forecaster(logs, True, **reading)
        forecaster.add_zones(zones, depart_s)
        risks, notes = forecaster.predict(depart_s, zones), notes + left_out
    low_m, high_m = sorted(ground_m or GROUND_UNKNOWN_M)
    airspace = routing.Airspace(
        zones,
        terrain=routing.read_terrain(terrain) if terrain else None,
        margins=routing.Margins(side_m=margin),
        authorised=authorised,
        ground_m=(low_m, high_m),
    )
    flight = routing.Flight(
        start,
        goal,
        depart_s,
        height,
        battery,
        land=home is None,
        home=home,
        wind=routing.Wind(*wind),
        wait_max_s=60 * max_wait,
        risks=risks,
    )

    began_s = time.perf_counter()
    try:
        answer: Route | NoRouteError = routing.plan_route(airspace, aircraft, flight)
    except routing.NoRouteError as error:
        answer = error
    plan_ms = round(1000 * (time.perf_counter() - began_s), 2)

    dodged = answer.dodged if isinstance(answer, routing.Route) else ()
    evidence = [forecaster.explain(risk) for risk in dodged] if forecaster else []
    notes += _assumptions(airspace, aircraft)
    ages = [f"{source} is {spell_age(age_s)} old." for source, age_s in ages_s.items()]
    for path in outs:
        notes += write_file(
            path, answer, flight, airspace, aircraft, evidence, [*ages, *notes, *problems]
        )
    if as_json:
        facts = {"plan_ms": plan_ms, "zones": len(zones), "feed_age_s": max(ages_s.values())}
        print_json(answer_as_json(answer) | facts | {"problems": problems, "notes": notes})
    else:
        tell(answer, evidence, ages)
    for warning in (*problems, *notes):
        say(warning, err=True, fg="yellow")
    if isinstance(answer, routing.NoRouteError):
        say(str(answer), err=True, fg="red")
        raise SystemExit(NO_ROUTE_STATUS)


def _aircraft(path: Path | None, **options: float | None) -> Aircraft:
    from msgspec.structs import replace

    from tocsin.agents.drone.routing import Aircraft
    from tocsin.runtime.config import load_config

    aircraft = load_config(path, Aircraft) if path else Aircraft(endurance_min=math.inf)
    return replace(aircraft, **{key: value for key, value in options.items() if value is not None})


def _assumptions(airspace: Airspace, aircraft: Aircraft) -> list[str]:
    made = {
        "The battery was not checked: give --endurance or --aircraft.": aircraft.endurance_min
        == math.inf,
        "Heights take the ground to be level: give --terrain.": not airspace.terrain,
    }
    return [text for text, applies in made.items() if applies]
