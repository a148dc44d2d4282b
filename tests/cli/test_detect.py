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
