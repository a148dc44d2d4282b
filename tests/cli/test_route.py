import json

import numpy as np
import pytest
import rasterio
from airspaces import feature
from commands import tocsin, tocsin_json

ENDS = ("--from", "47,8", "--to", "47,8.04", "--depart", "2027-01-15T13:00+01:00")


@pytest.fixture
def zones(tmp_path):
    path = tmp_path / "zones.geojson"
    features = [feature(1000, -300, 1500, 300, id="</script>"), {"id": "lost", "geometry": None}]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_a_flight_over_terrain_with_every_export(zones, tmp_path):
    grid = {"crs": "EPSG:32632", "transform": rasterio.Affine(100, 0, 420_000, 0, -100, 5_210_000)}
    with rasterio.open(
        tmp_path / "dem.tif", "w", "GTiff", 100, 100, 1, dtype="int16", **grid
    ) as dem:
        dem.write(np.tile(np.arange(400, 900, 5, dtype="int16"), (100, 1)), 1)
    outs = [part for kind in ("plan", "geojson", "html") for part in ("--out", f"f.{kind}")]

    result = tocsin_json(
        "route",
        "--zones",
        zones,
        *ENDS,
        "--terrain",
        "dem.tif",
        "--max-height",
        60,
        *outs,
        cwd=tmp_path,
    )

    first, *_, last = result["waypoints"]
    assert first["time"] == "2027-01-15T12:00:00Z" and last["altitude_m"] - first[
        "altitude_m"
    ] == pytest.approx(150, abs=10)
    assert max(each["height_m"] for each in result["waypoints"]) <= 60
    assert 3100 < result["length_m"] < 3300 and "lost: NOT AVOIDED" in result["problems"][0]
    plan = json.loads((tmp_path / "f.plan").read_text())
    assert plan["mission"]["items"][0]["command"] == 22 and len(plan["geoFence"]["polygons"]) == 1
    assert json.loads((tmp_path / "f.geojson").read_text())["features"][0]["geometry"][
        "coordinates"
    ][0] == [8, 47]
    assert (tmp_path / "f.html").read_text().count("</script>") == 2


def test_no_route_names_the_zone_and_bad_input_is_told_apart(zones):
    result = tocsin("route", "--zones", zones, "--from", "47,8", "--to", "47,8.016", "--json")
    assert result.returncode == 1 and json.loads(result.stdout)["blocking"] == ["</script>"]
    zones.write_text("{")
    result = tocsin("route", "--zones", zones, *ENDS)
    assert result.returncode == 2 and "zones.geojson:1" in result.stderr


def test_advisories_go_out_and_decisions_come_back(tmp_path):
    times = (f"2027-01-{day:02}T{hour:02}:30" for day in range(1, 15) for hour in range(24))
    (tmp_path / "calls.csv").write_text(
        "time,lat,lon\n" + "".join(f"{t},47.01,8.01\n" for t in times)
    )
    command = ("forecast", "calls.csv", "--state", "state.json", "--advisories", "out.json")
    assert "give --timezone" in tocsin(*command, cwd=tmp_path).stderr

    (advisory,) = tocsin_json(*command, "--timezone", "UTC", "--out", "f.html", cwd=tmp_path)[
        "advisories"
    ]
    (tmp_path / "answers.csv").write_text(f"ID;Decision\n{advisory['id']};Reject\n")
    after = tocsin_json(*command, "--timezone", "UTC", "--decisions", "answers.csv", cwd=tmp_path)

    assert after["threshold"] == 0.74 and after["advisories"] == []
    assert after["predictions"][0]["probability"] < advisory["probability"]
