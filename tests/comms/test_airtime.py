import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.comms.airtime import LoraSettings
from tocsin.comms.budget import Allowance, Tier


def test_airtime_matches_every_reference_case(data):
    cases = list(csv.DictReader((data / "mesh/time_on_air.csv").read_text().splitlines()))
    assert len(cases) == 28
    for case in cases:
        lora = LoraSettings(
            spreading_factor=int(case["sf"]),
            bandwidth_khz=int(case["bw_hz"]) // 1000,
            coding_rate=int(case["cr_denominator"]),
            preamble_symbols=int(case["preamble_symbols"]),
        )
        assert round(lora.airtime_s(int(case["phy_payload_bytes"])) * 1e6) == int(case["toa_us"])


@pytest.mark.parametrize(
    ("mhz", "duty"), [(868.1, 0.01), (869.525, 0.1), (868.9, 0.001), (433, 0.01)]
)
def test_a_config_cannot_raise_the_regional_duty_cycle(mhz, duty):
    assert LoraSettings(frequency_mhz=mhz, duty_cycle=1).duty_cycle_allowed == duty


@settings(derandomize=True, max_examples=50)
@given(
    st.lists(
        st.tuples(st.floats(0, 200), st.floats(0.1, 9), st.booleans()), min_size=20, max_size=80
    )
)
def test_no_hour_exceeds_the_duty_cycle_whenever_the_node_reboots(wishes):
    budget, now_s, sent = Allowance(36, 3600), 0.0, []
    saved = []
    for pause_s, airtime_s, reboots in wishes:
        saved = budget.unsaved or saved
        if reboots:
            budget = Allowance(36, 3600, saved)
        now_s = budget.free_at_s(airtime_s, Tier.FRESH, now_s + pause_s) + airtime_s
        budget.spend(airtime_s, now_s)
        sent.append((now_s, airtime_s))
        assert sum(length for end_s, length in sent if end_s > now_s - 3600) <= 36 + 1e-6


def test_routine_traffic_leaves_room_for_alerts():
    budget = Allowance(36, 3600)
    while budget.free_at_s(1, Tier.ROUTINE, 0) == 0:
        budget.spend(1, 0)
    assert budget.free_at_s(10, Tier.FRESH, 0) == 0
