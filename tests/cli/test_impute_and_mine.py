import csv

import pytest
from commands import tocsin, tocsin_json


def rows(path):
    return list(csv.reader(path.read_text().splitlines(), delimiter=";"))


def test_a_table_keeps_its_shape_order_and_measured_values(tmp_path):
    lines = [
        f"{day}.03.2024 12:00;{day},5;{'' if day == 20 else day + 1};dry"
        for day in range(28, 12, -1)
    ]
    (tmp_path / "t.csv").write_text("Our stations\n\nTime;North;=South;Note\n" + "\n".join(lines))
    (tmp_path / "s.csv").write_text("station,lat,lon\n=south,39,-121\nnorth,39.01,-121\n")
    bounds = ("--lower", tmp_path / "l.csv", "--upper", tmp_path / "u.csv")
    result = tocsin_json(
        "impute",
        tmp_path / "t.csv",
        "--stations",
        tmp_path / "s.csv",
        "--out",
        tmp_path / "f.csv",
        *bounds,
    )

    filled, lower, upper = (rows(tmp_path / f"{name}.csv") for name in "flu")
    assert result["filled"] == 1
    assert filled[:2] == [
        ["Time", "North", "'=South", "Note"],
        ["28.03.2024 12:00", "28,5", "29", "dry"],
    ]
    low, middle, high = (float(each[9][2].replace(",", ".")) for each in (lower, filled, upper))
    assert low <= middle <= high
    assert middle == pytest.approx(21, abs=0.5)


def test_each_quantity_of_a_log_is_filled_in_its_own_unit(tmp_path):
    lines = [f"2024-01-01 {h:02}:00;{5 + h % 2};{h - 40};{1000 + h};;1" for h in range(24)]
    lines[0] = "2024-01-01 00:00;5;-40;;;1"
    lines[12] = "2024-01-01 12:00;;999;1012;;"
    (tmp_path / "t.csv").write_text("\n".join(["time;pm25;temp_c;pressure;rh;flag", *lines]))
    result = tocsin_json("impute", tmp_path / "t.csv", "--out", tmp_path / "f.csv")

    filled = rows(tmp_path / "f.csv")[1:]
    assert (result["filled"], result["left_empty"]) == (3, 25)
    assert float(filled[0][3]) == pytest.approx(1001, abs=3)
    assert [float(cell) for cell in filled[12][1:3]] == pytest.approx([5.5, -28], abs=1)
    assert filled[12][4:] == ["", ""]


def test_stations_whose_names_look_like_quantities_still_fill_each_other(tmp_path):
    lines = [f"2024-01-01 {h:02}:00;{10 + h};;{12 + h}" for h in range(24)]
    (tmp_path / "t.csv").write_text("\n".join(["time;Denver CO;Boulder CO;Golden CO", *lines]))
    result = tocsin_json("impute", tmp_path / "t.csv", "--out", tmp_path / "f.csv")
    assert (result["filled"], set(result["quantities"].values())) == (24, {"pm25"})


@pytest.mark.parametrize(
    ("cells", "out", "complaint"),
    [
        ("1,oops", "f.csv", "t.csv:3: b is 'oops'"),
        ("1,2", "t.csv", "named twice"),
        ("-30,-40", "f.csv", "--quantity"),
    ],
)
def test_a_bad_table_is_explained_and_left_alone(tmp_path, cells, out, complaint):
    text = f"time,a,b\n2024-01-01 00:00,1,2\n2024-01-01 01:00,{cells}\n"
    (tmp_path / "t.csv").write_text(text)
    result = tocsin("impute", tmp_path / "t.csv", "--out", tmp_path / out)
    assert (result.returncode, complaint in result.stderr) == (2, True), result.stderr
    assert (tmp_path / "t.csv").read_text() == text


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3\n\n1 3\r\n",
        "1,2,3\n1,3,\n",
        "1 -1 2 -1 3 -1 -2\n1 -1 3 -1 -2\n",
        "Case;Time;Event\nx;2024-01-01 10:00;1\ny;2024-01-01 10:01;1\n"
        "x;2024-01-01 10:05;2\nx;2024-01-01 10:09;3\ny;2024-01-01 11:00;3\n",
    ],
    ids=["spaces", "commas", "spmf", "events"],
)
def test_sequences_are_mined_in_any_form(tmp_path, text):
    (tmp_path / "s.txt").write_text(text)

    def found(*options):
        patterns = tocsin_json("mine", tmp_path / "s.txt", "--min-count", 2, *options)["patterns"]
        return {(*p["items"], p["support"]) for p in patterns}

    assert found() == {("1", 2), ("3", 2), ("1", "3", 2)}
    assert found("--max-gap", 1) == {("1", 2), ("3", 2)}


def test_a_real_buoy_foretells_a_real_gauge(data):
    files = [
        *(data / "detect/ndbc").glob("*200[245]*"),
        *(data / "detect/coops/grand_isle").glob("*200[1-5]*"),
    ]
    patterns = tocsin_json("mine", *files, "--min-count", 5, "--max-gap", "24h")["patterns"]
    assert ["waves build", "water rises"] in [p["items"] for p in patterns if p["significant"]]
