import json
import subprocess
import sys

from commands import tocsin, tocsin_json


def test_real_smoke_is_seen_in_time_and_clean_days_are_quiet(data, tmp_path):
    log, scores = data / "fire/exports/aeroqual_aqy_wildfire_2018.csv", tmp_path / "scores.csv"
    result = tocsin_json("detect", log, "--hazard", "wildfire", "--scores", scores)

    assert "2018-08-09T00:00:00Z" <= result["alerts"][0]["time"] <= "2018-08-09T12:15:00Z"
    assert {alert["level"] for alert in result["alerts"]} == {"suspected"}
    assert [c["max"] for c in result["channels"] if c["quantity"] == "pm25"] == [341.1]
    assert len(scores.read_text().splitlines()) == result["rows"] + 1


def test_a_bad_log_gets_a_message_and_status_2(tmp_path):
    (tmp_path / "log.csv").write_text("time,pm25\n2020-01-01 00:00,1\nsoon,2\n")
    result = tocsin("detect", tmp_path / "log.csv")
    assert result.returncode == 2
    assert "log.csv:3:" in result.stderr and "Traceback" not in result.stderr
    assert "no number" in tocsin("detect", tmp_path / "log.csv", "--false-alarms", "nan").stderr


def test_a_faulty_twin_is_a_fault_and_no_fire(data, tmp_path):
    log, plot = data / "fire/purpleair_minute/fault_channel_a_2019.csv.gz", tmp_path / "log.svg"
    result = tocsin_json("detect", log, "--plot", plot)

    assert {fault["channel"] for fault in result["faults"]} == {"pm25_a"}
    assert "2019-06-12" < result["faults"][0]["time"] <= "2019-06-12T10:30:00Z"
    assert "wildfire" not in {alert["hazard"] for alert in result["alerts"]}
    assert "sensor fault" in plot.read_text()


def test_sandy_is_seen_a_day_ahead(data):
    (log,) = data.glob("detect/coops/six_minute/*Sandy*")
    (alert,) = tocsin_json("detect", log, "--hazard", "surge")["alerts"]
    assert alert["hazard"] == "surge" and alert["time"] < "2012-10-29T01:24"


def test_two_sites_confirm_and_need_only_what_a_node_has(tmp_path):
    for name, gain in (("=ridge", 1), ("creek", 2)):
        rows = (
            f"{1600000000 + 60 * i},{gain * (400 if i > 30 else 4) + i % 3},{4 * (i > 30)}\n"
            for i in range(40)
        )
        (tmp_path / f"{name}.csv").write_text("time,pm25,co\n" + "".join(rows))
    arguments = ["detect", "=ridge.csv", "creek.csv", "--scores", "scores.out", "--json"]
    barred = "sys.modules.update(dict.fromkeys(['pandas', 'scipy', 'torch', 'matplotlib']))"
    program = f"import sys; {barred}; from tocsin.cli import main; main({arguments})"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)

    assert [a["level"] for a in json.loads(output)["alerts"]][::2] == ["suspected", "confirmed"]
    lines = (tmp_path / "scores.out").read_text().splitlines()
    assert len(lines) == 81 and lines[1] == "2020-09-13T12:26:40Z,0,'=ridge.csv"


def test_an_output_never_overwrites_a_log(tmp_path):
    (log := tmp_path / "log.csv").write_text("time,pm25\n2020-01-01 00:00,1\n")
    assert tocsin("detect", log, "--scores", log).returncode == 2
    assert log.read_text().startswith("time,pm25")


def test_a_log_that_can_show_no_hazard_says_so(tmp_path):
    (tmp_path / "t.csv").write_text("time,north\n2024-01-01 00:00,900\n2024-01-01 01:00,950\n")
    note = tocsin_json("detect", tmp_path / "t.csv")["notes"][-1]
    assert "no wildfire or surge can be seen" in note
