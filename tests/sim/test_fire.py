import cmath
import csv
import math

import numpy as np
import pytest

from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.sim.fire import arrival_s
from tocsin.sim.fuels import FUEL_MODELS
from tocsin.sim.landscape import Landscape, TerrainSettings, build_landscape
from tocsin.sim.rothermel import FuelBed, Moisture


def test_rothermel_matches_every_reference_case(data):
    lines = (data / "evac/rothermel/reference_cases.csv").read_text().splitlines()
    cases = [{k: float(v) for k, v in row.items() if k != "case"} for row in csv.DictReader(lines)]
    assert len(cases) == 134
    for case in cases:
        moisture = Moisture(*(case[f"m{k}_pct"] for k in ("1h", "10h", "100h", "herb", "woody")))
        bed = FuelBed(FUEL_MODELS[int(case["fuel_model"])], moisture)
        bearing = math.radians(case["wind_toward_deg_cw_from_upslope"])
        wind, slope = cmath.rect(case["midflame_wind_m_s"], bearing), case["slope_pct"] / 100
        free, limited = (bed.spread(wind, slope, limit_wind) for limit_wind in (False, True))
        back = free.head_m_min * (1 - free.eccentricity) / (1 + free.eccentricity)
        ours = {
            "ros_head_m_min": free.head_m_min,
            "ros_back_m_min": back,
            "fireline_intensity_kw_m": free.intensity_kw_m,
            "length_to_width": free.length_to_width,
            "ros_head_with_wind_limit_m_min": limited.head_m_min,
            "max_spread_deg_cw_from_upslope": np.angle(free.heading, deg=True) % 360,
        }
        assert ours == pytest.approx({key: case[key] for key in ours}, rel=1e-3, abs=1e-9), case


def burn(fuel, rise_per_cell_m=0.0, wind=0j):
    elevation = np.arange(41)[:, None] * np.full((41, 41), rise_per_cell_m)
    return arrival_s(
        Landscape(Place(0, 0), elevation, fuel), Moisture(), wind, [((20, 20), 0)], 1e9
    )


def test_fire_runs_downwind_at_rothermels_rate_and_faster_uphill():
    grass = np.full((41, 41), 102)
    head_m_min = FuelBed(FUEL_MODELS[102], Moisture()).spread(2, 0).head_m_min
    assert burn(grass, wind=2)[20, 40] == pytest.approx(600 / head_m_min * 60)
    on_slope = burn(grass, rise_per_cell_m=10)
    assert on_slope[40, 20] < on_slope[0, 20] / 2


def test_fire_does_not_jump_a_break_one_cell_wide():
    fuel = np.full((41, 41), 102)
    fuel[:, 25] = 91
    assert np.isinf(burn(fuel, wind=5)[:, 25:]).all()


def test_lcp_and_separate_rasters_give_the_same_landscape(data):
    folder, crs = data / "evac/roxborough", "EPSG:32613"
    whole = build_landscape(TerrainSettings(lcp=folder / "landscape.lcp", crs=crs))
    parts = build_landscape(
        TerrainSettings(elevation=folder / "elevation_m.asc", fuel=folder / "fuel13.asc", crs=crs)
    )
    assert (whole.fuel == parts.fuel).mean() > 0.99
    # The foothills rise in the south-west.
    assert whole.elevation_m[:50, :50].mean() > whole.elevation_m[-50:, -50:].mean() + 200
    with pytest.raises(InputError, match="names no projection"):
        build_landscape(TerrainSettings(lcp=folder / "landscape.lcp"))


def test_landfire_geotiffs_are_read_and_swapped_ones_refused(data):
    folder = data / "evac/landfire_worcester_vt"
    elevation, fuel = folder / "LC20_Elev_220.tif", folder / "LC22_F40_230.tif"
    landscape = build_landscape(TerrainSettings(elevation=elevation, fuel=fuel, size_m=6000))
    assert landscape.origin.distance_m(Place(44.4, -72.6)) < 15_000
    assert np.isin(landscape.fuel, list(FUEL_MODELS)).mean() > 0.8
    with pytest.raises(InputError, match="no standard fuel model"):
        build_landscape(TerrainSettings(elevation=fuel, fuel=elevation))
