import pytest

from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.sites import Site, read_sites


@pytest.mark.parametrize(
    "text",
    [
        "name,lat,lon\nridge,39.5,-121.25\n",
        "\ufeffOur sites\r\n\r\nName;Latitude;Longitude\r\n;;\r\nridge;39,5;-121,25\r\n",
        '"LON"\t"LAT"\t"Site"\n-121.25\t39.5\tridge',
    ],
)
def test_sites_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "s.csv").write_text(text)
    assert read_sites(tmp_path / "s.csv") == [Site("ridge", Place(39.5, -121.25))]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a,b\n1,2", "no header row with lat and lon"),
        ("lat,lon\n-121,39", ":2: .* swap them"),
        ("lat,lon\n39,west", ":2: lon is 'west'"),
        ("name,lat,lon\na,1,2\na,1,3", ":3: 'a' names two sites"),
        ("lat,lon\n39,5,-121,25", ":2: 4 cells under a header of 2"),
    ],
)
def test_bad_sites_are_explained(tmp_path, text, complaint):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_sites(tmp_path / "s.csv")


def test_local_coordinates_cross_the_date_line():
    here = Place(-17.0, 179.999)
    there = here.moved(600, 800)
    assert there.lon < 0
    assert here.offset_to(there) == pytest.approx((600, 800))
    assert here.distance_m(there) == there.distance_m(here) == pytest.approx(1000, rel=1e-3)
