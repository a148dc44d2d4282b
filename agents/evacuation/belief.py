"""The state of the roads as the mesh knows it: a pure function of the reports held."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tocsin.agents.evacuation.roads import Array, Roads
from tocsin.agents.evacuation.threats import links_at, links_named
from tocsin.comms.held import standing_orders
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Heard
from tocsin.runtime.messages.public import RoadReport

HALF_LIFE_S = 1800.0
SLOWDOWN_MAX = 20.0
BLOCKED_S = 1800.0  # What a blockage adds to a drive, however short the piece of road.
TURNING_SLOWDOWN = 3.0  # At a blockage. The roads that meet it are still open.
NEIGHBOUR_SHARE = 0.5  # Of a slowdown, for the links that meet the reported ones.
FLAMES_CAUTION = 300.0  # Driving through them then costs hours: more than any queue or blockage.
SMOKE_CAUTION = 4.0
FLAMES_REACH_M = 250.0
SMOKE_REACH_M = 300.0
DOWNWIND_STRETCH = 3.0
SOURCE_UPWIND_M = 400.0


class Sign(NamedTuple):
    """Of fire: smoke at a place, or flames."""

    place: Place
    flames: bool


def road_state(
    roads: Roads, reports: Iterable[Heard[RoadReport]], now_s: float
) -> tuple[Array, Array]:
    """By link: when it is unsafe, and its caution. Only an operator's word closes a road."""
    unsafe_s, caution = np.full(len(roads.tail), np.inf), np.ones(len(roads.tail))
    reports = list(reports)
    for heard in [*(h for h in reports if h.role != "operator"), *standing_orders(reports)]:
        report, place = heard.message, heard.message.place
        try:
            links = links_at(roads, place, "") if place else links_named(roads, report.road, "")
        except InputError:  # A road that is not on this map.
            continue
        if now_s >= heard.expires_s:
            continue
        if report.closed and heard.role == "operator":
            unsafe_s[links] = 0
        slowdown = TURNING_SLOWDOWN if report.closed else min(report.slowdown, SLOWDOWN_MAX)
        junctions = np.union1d(roads.tail[links], roads.head[links])
        beside = np.isin(roads.tail, junctions) | np.isin(roads.head, junctions)
        extra = (slowdown - 1) * NEIGHBOUR_SHARE * beside
        extra[links] = np.maximum(slowdown - 1, report.closed * BLOCKED_S / roads.travel_s[links])
        caution = np.maximum(caution, 1 + extra * 0.5 ** ((now_s - heard.sent_s) / HALF_LIFE_S))
    return unsafe_s, caution


def fire_caution(roads: Roads, signs: Iterable[Sign], wind_from_deg: float | None) -> Array:
    """Fire lies upwind of its first smoke and runs downwind. Being a guess, it closes nothing."""
    samples_m, link = roads.samples
    caution, signs = np.ones(len(samples_m)), list(signs)
    downwind = 1 if wind_from_deg is None else np.exp(1j * math.radians(270 - wind_from_deg))
    points_m = roads.metres([sign.place for sign in signs]) / downwind
    for sign, at_m in zip(signs, points_m, strict=True):
        offsets_m = samples_m / downwind - at_m
        if wind_from_deg is not None:
            if not sign.flames:
                ahead_m = at_m - points_m
                if (ahead_m.real > np.abs(ahead_m.imag)).any():
                    continue  # It is only in the smoke of something already counted.
                offsets_m += SOURCE_UPWIND_M
            offsets_m.real /= np.where(offsets_m.real > 0, DOWNWIND_STRETCH, 1)
        worst, reach_m = (
            (FLAMES_CAUTION, FLAMES_REACH_M) if sign.flames else (SMOKE_CAUTION, SMOKE_REACH_M)
        )
        caution = np.maximum(caution, 1 + worst * np.exp(-((np.abs(offsets_m) / reach_m) ** 2)))
    return np.bincount(link, caution) / np.bincount(link)
