"""`tocsin forecast`."""

import json
from collections.abc import Callable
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
    print_json,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from tocsin.agents.drone.forecast import Evidence, Forecaster
    from tocsin.agents.drone.routing import Risk


@click.command(
    epilog=example("tocsin forecast calls.csv --timezone America/New_York --out map.html")
)
@click.argument("logs", metavar="EVENTS.csv...", type=FILE, nargs=-1, required=True)
@click.option(
    "--at", metavar="TIME", help="When the two hours begin, or `now`. [default: the log's end]"
)
@event_options
@zone_options
@click.option(
    "--threshold", type=Number(0.01, 1), default=0.7, show_default=True, help="For advisories."
)
@click.option(
    "--top", type=click.IntRange(0, 100), default=3, show_default=True, help="How many to explain."
)
@click.option("--out", type=OUT_FILE, help="A page with the map and the patterns.")
@click.option("--advisories", "advisories_file", type=OUT_FILE, help="For the F3548 constraints.")
@ground_option
@click.option("--decisions", type=FILE, help="A table of id and decision: accept or reject.")
@json_option
def forecast(
    logs: tuple[Path, ...],
    at: str | None,
    sources: tuple[str, ...],
    top: int,
    out: Path | None,
    advisories_file: Path | None,
    ground_m: tuple[float, float] | None,
    decisions: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Predict where flight will be restricted in the next two hours, from past events."""
    from tocsin.agents.drone.chart import forecast_page
    from tocsin.agents.drone.forecast import as_constraints
    from tocsin.agents.drone.routing.airspace import GROUND_UNKNOWN_M
    from tocsin.agents.drone.zones.schedule import nearest_second
    from tocsin.runtime.errors import InputError

    with progress_bar("Mining") as progress:
        needs_zone = bool(advisories_file or sources or at == "now")
        forecaster, notes, zone_known = load_forecaster(logs, needs_zone, **reading)
        now_s = parse_moment(at, reading["timezone"]) if at else float(forecaster.events.time_s[-1])
        if now_s < forecaster.events.time_s[0]:
            raise InputError(f"--at {at}: the log has no event before that time")
        progress(0.6)
        live = load_zones(sources)[0]
        if (old_days := (now_s - forecaster.events.time_s[-1]) // 86_400) >= 7:
            notes.append(f"The log ends {old_days:,.0f} days earlier, so only its habits count.")
        forecaster.add_zones(live.zones, now_s)
        notes += [*live.problems, *_take_decisions(forecaster, decisions, reading["state"])]
        risks = forecaster.predict(now_s, live.zones)
        advisories = forecaster.advise(now_s, live.zones)
        evidence = [forecaster.explain(risk) for risk in risks[:top]]

    def clock(time_s: float) -> str:
        return nearest_second(time_s) if zone_known else nearest_second(time_s).removesuffix("Z")

    headline = (
        f"The two hours from {clock(now_s)}: {len(advisories)} of {len(risks)} cells "
        f"reach the threshold of {forecaster.threshold:.0%}"
    )
    if reading["state"]:
        draft = reading["state"].with_name(reading["state"].name + ".tmp")
        draft.write_bytes(forecaster.state())
        draft.replace(reading["state"])
    if advisories_file:
        low_m, high_m = sorted(ground_m or GROUND_UNKNOWN_M)
        constraints = as_constraints(advisories, ground_m=(low_m, high_m))
        advisories_file.write_text(json.dumps(constraints, indent=1))
    if out:
        out.write_text(forecast_page(headline, risks, evidence, notes), "utf-8")
    if as_json:
        explained = {each.risk: _evidence_json(each, clock) for each in evidence}
        print_json(
            {
                "events": len(forecaster.events),
                "from": clock(now_s),
                "until": clock(now_s + 7200),
                "threshold": forecaster.threshold,
                "predictions": [_risk_json(risk) | explained.get(risk, {}) for risk in risks],
                "advisories": [{"id": each.id} | _risk_json(each.risk) for each in advisories],
                "notes": notes,
            }
        )
        return
    say(headline, bold=True)
    for each in evidence:
        say("\n{probability:.0%} around {lat}, {lon}".format(**_risk_json(each.risk)), bold=True)
        similar = "; ".join(f"{event.kind} {clock(event.time_s)}" for event in each.similar[:3])
        for sentence in (*each.sentences, f"Similar: {similar or 'none'}."):
            say(f"  {sentence}")
    for note in notes:
        say(note, err=True, fg="yellow")


def _take_decisions(forecaster: Forecaster, path: Path | None, state: Path | None) -> list[str]:
    from tocsin.agents.drone.forecast import read_decisions

    if path and not state:
        raise click.UsageError("--decisions needs the --state that the advisories were made with")
    decisions = read_decisions(path) if path else {}
    unknown = [id for id, accepted in decisions.items() if not forecaster.decide(id, accepted)]
    return [f"{path}: {state} holds no advisory {id}" for id in unknown]


def _risk_json(risk: Risk) -> dict[str, Any]:
    return {
        "lat": round((risk.south + risk.north) / 2, 6),
        "lon": round((risk.west + risk.east) / 2, 6),
        "bounds": risk[:4],
        "probability": round(risk.probability, 4),
        "reason": risk.reason,
    }


def _evidence_json(evidence: Evidence, clock: Callable[[float], str]) -> dict[str, Any]:
    similar = [
        {"time": clock(time_s), "lat": place.lat, "lon": place.lon, "kind": kind}
        for time_s, place, kind in evidence.similar
    ]
    return {"explanation": evidence.sentences, "similar": similar}
