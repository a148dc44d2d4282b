import msgspec
import numpy as np
import pytest

from tocsin.models.replay import replay
from tocsin.models.rules import Rules, RulesState
from tocsin.models.settings import DetectionSettings
from tocsin.models.tide import Tide
from tocsin.models.waves import from_acceleration, from_pressure
from tocsin.runtime.logs import Log
from tocsin.runtime.messages import Channel, Level

HOURS = np.arange(150 * 24)
TIDE_M = 1.5 * np.cos(2 * np.pi * HOURS / 12.4206) + 0.4 * np.cos(2 * np.pi * HOURS / 12 + 1)
STORM_H = 140 * 24


def weather(seed):
    return np.convolve(np.random.default_rng(seed).normal(0, 0.01, len(HOURS)), np.ones(30), "same")


def bump(at_h, width_h):
    return np.exp(-(((HOURS - at_h) / width_h) ** 2))


def log(name, times_s, **channels):
    values = np.column_stack(list(channels.values())).astype(np.float32)
    return Log([Channel(quantity, quantity) for quantity in channels], times_s, values, name)


def surges(result, from_h=0):
    return [a for a in result.alerts if a.hazard == "surge" and a.time_s >= from_h * 3600]


def test_the_tide_is_learnt_from_the_gauge():
    tide, errors = Tide(), []
    for hour, level_m in enumerate(TIDE_M[: 40 * 24].tolist()):
        errors.append(abs((tide.predict(3600.0 * hour) or 0) - level_m))
        tide.learn(3600.0 * hour, level_m)
    assert max(errors[30 * 24 :]) < 0.03


def test_a_week_of_large_tides_is_no_surge_and_a_metre_on_top_is():
    week = slice(7 * 24)
    calm, stormy = (
        replay([log("g", 3600.0 * HOURS[week], water_level=(TIDE_M + rise)[week])])[0]
        for rise in (0, 1.2 * bump(150, 8))
    )
    assert surges(calm) == []
    assert [135 < alert.time_s / 3600 < 150 for alert in surges(stormy)] == [True]


def test_a_buoy_brings_a_gauges_warning_forward_but_cannot_confirm_alone():
    def sites(surge_m):
        level_m = 0.1 * TIDE_M + weather(0) + surge_m * bump(STORM_H, 30)
        waves_m = np.exp(6 * weather(1)) + 8 * bump(STORM_H - 20, 30)
        gauge = log("gauge", 3600.0 * HOURS, water_level=level_m)
        return gauge, log("buoy", 3600.0 * HOURS, wave_height=waves_m)

    gauge, buoy = sites(0.8)
    alone, fused = (surges(replay(logs)[0], STORM_H - 72) for logs in ([gauge], [gauge, buoy]))
    assert fused[0].time_s < alone[0].time_s and fused[-1].level is Level.CONFIRMED

    low_water, stormy = (surges(each, STORM_H - 96) for each in replay(sites(-0.2)))
    assert [alert for alert in low_water if alert.time_s < (STORM_H + 30) * 3600] == []
    assert stormy[0].level is Level.SUSPECTED


def test_the_seas_history_survives_a_restart():
    channels, settings = [Channel("h", "water_level")], DetectionSettings()
    before = Rules(channels, settings)
    for hour, level_m in enumerate((TIDE_M + weather(0))[: 60 * 24].tolist()):
        before.step(3600.0 * hour, {"h": level_m})
    kept = msgspec.msgpack.decode(msgspec.msgpack.encode(before.state), type=RulesState)
    high = (3600.0 * 60 * 24, {"h": float(TIDE_M[60 * 24]) + 0.45})
    assert Rules(channels, settings, kept).step(*high).alerts == before.step(*high).alerts != []


SECONDS = np.arange(0, 1200, 0.25)
OMEGA = 2 * np.pi / 10
SURFACE_M = 2.5 * np.sin(OMEGA * SECONDS)
SIGNIFICANT_M = 4 * SURFACE_M.std()


def test_waves_from_acceleration_and_from_pressure():
    heave = 9.81 - OMEGA**2 * SURFACE_M
    assert from_acceleration(heave, 4) == pytest.approx((SIGNIFICANT_M, 10), rel=0.05)
    # A wave of 10 s is 92.3 m long in 10 m of water.
    head_m = 10 + SURFACE_M / np.cosh(2 * np.pi / 92.3 * 10)
    pressure_hpa = 1013.25 + head_m * 1025 * 9.81 / 100
    assert from_pressure(pressure_hpa, 4) == pytest.approx((SIGNIFICANT_M, 10), rel=0.05)


def test_a_lone_buoy_warns_from_its_accelerometer():
    (result,) = replay([log("buoy", SECONDS, acceleration=9.81 - OMEGA**2 * SURFACE_M)])
    assert result.derived["wave_height"] == pytest.approx(SIGNIFICANT_M, rel=0.05)
    assert "wave height is 7." in surges(result)[0].reason
