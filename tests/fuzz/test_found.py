"""What the fuzzer found, and spellings that it cannot judge."""

import pytest

from tocsin.agents.drone.forecast import read_events
from tocsin.runtime.logs import read_log
from tocsin.runtime.logs.times import parse_time


@pytest.mark.parametrize("text", ["1." + "9" * 20 + ".2027", "12/31/9999 24:00"])
def test_a_date_past_the_calendar_is_no_time(text):
    assert parse_time(text) is None


def test_a_number_may_title_a_json_field(tmp_path):
    (tmp_path / "a.json").write_text('{"fields": ["time", 2.5], "data": [[1800000000, 5]]}')
    assert [channel.name for channel in read_log(tmp_path / "a.json").channels] == ["2.5"]


def test_calls_may_be_dated_in_a_spreadsheets_days(tmp_path):
    (tmp_path / "a.csv").write_text("time,lat,lon\n46388.5,39,-121\n")
    assert read_events(tmp_path / "a.csv").events.time_s[0] == parse_time("2027-01-01T12:00Z")
