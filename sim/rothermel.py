"""Rothermel's surface fire spread (1972), as Behave computes it.

The model is empirical, so it works in feet, pounds, BTU and minutes; its interface is metric.
It has no embers, no crown fire and no spread from house to house.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tocsin.runtime.settings import Positive, Section
from tocsin.sim.fuels import FuelModel

PARTICLE_DENSITY_LB_FT3 = 32.0
TOTAL_MINERALS = 0.0555
MINERAL_DAMPING = 0.174 * 0.01**-0.19
SAV_10H_PER_FT, SAV_100H_PER_FT = 109.0, 30.0
SIZE_CLASS_EDGES_PER_FT = (16, 48, 96, 192, 1200)
M_PER_FT = 0.3048
FT_MIN_PER_MPH = 88.0
KW_M_PER_BTU_FT_MIN = 3.4641 / 60
LENGTH_TO_WIDTH_MAX = 8.0

type Array = NDArray[np.float64]


class Moisture(Section, frozen=True):
    """Percent of dry weight. The defaults are a dry summer's."""

    dead_1h_pct: Positive = 4.0
    dead_10h_pct: Positive = 5.0
    dead_100h_pct: Positive = 7.0
    herb_pct: Positive = 45.0
    woody_pct: Positive = 75.0


class Spread(NamedTuple):
    head_m_min: Array
    heading: NDArray[np.complex128]  # A unit vector, in the plane of the wind and slope given.
    length_to_width: Array
    intensity_kw_m: Array

    @property
    def eccentricity(self) -> Array:
        return np.sqrt(1 - self.length_to_width**-2)


class _Particles(NamedTuple):
    """The size classes of the dead or of the live fuel."""

    load: Array
    sav: Array
    moisture: Array

    @property
    def area(self) -> float:
        return float(self.load @ self.sav) / PARTICLE_DENSITY_LB_FT3

    def mean(self, values: Array) -> float:
        """Weighted by surface area, not by load."""
        return float(np.average(values, weights=self.load * self.sav)) if self.area else 0.0

    def net_load(self) -> float:
        size_class = np.digitize(self.sav, SIZE_CLASS_EDGES_PER_FT)
        shares = [self.mean((size_class == own).astype(float)) for own in size_class]
        return float(self.load @ shares) * (1 - TOTAL_MINERALS)

    def damping(self, extinction_moisture: float) -> float:
        ratio = self.mean(self.moisture) / extinction_moisture
        return 1 - 2.59 * ratio + 5.11 * ratio**2 - 3.52 * ratio**3 if ratio < 1 else 0.0

    def ignition_heat(self) -> float:
        return self.mean(np.exp(-138 / self.sav) * (250 + 1116 * self.moisture))


class FuelBed:
    """One fuel model at one moisture: all that does not depend on wind or slope."""

    def __init__(self, fuel: FuelModel, moisture: Moisture) -> None:
        dead, live = _particles(fuel, moisture)
        dead_share = dead.area / (dead.area + live.area)
        sav = dead_share * dead.mean(dead.sav) + (1 - dead_share) * live.mean(live.sav)
        bulk_density = sum(fuel.loads_lb_ft2) / fuel.depth_ft
        packing = bulk_density / PARTICLE_DENSITY_LB_FT3
        relative_packing = packing / (3.348 * sav**-0.8189)

        exponent = 133 * sav**-0.7913
        velocity = sav**1.5 / (495 + 0.0594 * sav**1.5)
        velocity *= (relative_packing * math.exp(1 - relative_packing)) ** exponent
        burning = dead.net_load() * dead.damping(fuel.extinction_moisture)
        if live.area:
            burning += live.net_load() * live.damping(_live_extinction(fuel, dead, live))
        self._reaction = velocity * burning * fuel.heat_btu_lb * MINERAL_DAMPING

        flux_share = math.exp((0.792 + 0.681 * sav**0.5) * (packing + 0.1)) / (192 + 0.2595 * sav)
        ignition_heat = dead_share * dead.ignition_heat() + (1 - dead_share) * live.ignition_heat()
        self._still_ft_min = self._reaction * flux_share / (bulk_density * ignition_heat)
        self._residence_min = 384 / sav
        self._slope_scale = 5.275 * packing**-0.3
        self._wind_power = 0.02526 * sav**0.54
        self._wind_scale = 7.47 * math.exp(-0.133 * sav**0.55)
        self._wind_scale *= relative_packing ** (-0.715 * math.exp(-3.59e-4 * sav))

    def spread(self, wind_m_s: complex, upslope: ArrayLike, limit_wind: bool = True) -> Spread:
        """Vectors are complex: the midflame wind, and each cell's rise per metre."""
        slope = np.asarray(upslope, dtype=complex)
        wind_factor = self._wind_factor(abs(wind_m_s) * 60 / M_PER_FT)
        push = wind_factor * np.sign(wind_m_s) + self._slope_scale * np.abs(slope) * slope
        factor = np.abs(push) * (self._still_ft_min > 0)
        if limit_wind:
            factor = np.minimum(factor, self._wind_factor(0.9 * self._reaction))
        head_ft_min = self._still_ft_min * (1 + factor)
        mph = (factor / self._wind_scale) ** (1 / self._wind_power) / FT_MIN_PER_MPH
        stretch = 0.936 * np.exp(0.1147 * mph) + 0.461 * np.exp(-0.0692 * mph) - 0.397
        return Spread(
            head_m_min=head_ft_min * M_PER_FT,
            heading=np.exp(1j * np.angle(push)),
            length_to_width=np.clip(stretch, 1.0, LENGTH_TO_WIDTH_MAX),
            intensity_kw_m=self._reaction * self._residence_min * head_ft_min * KW_M_PER_BTU_FT_MIN,
        )

    def _wind_factor(self, wind_ft_min: float) -> float:
        return float(self._wind_scale * wind_ft_min**self._wind_power)


def _particles(fuel: FuelModel, moisture: Moisture) -> tuple[_Particles, _Particles]:
    *dead_loads, herb, woody = fuel.loads_lb_ft2
    fine_sav, herb_sav, woody_sav = fuel.sav_per_ft
    cured = min(max(1.333 - 0.0111 * moisture.herb_pct, 0.0), 1.0) if fuel.dynamic else 0.0
    fine_pct = moisture.dead_1h_pct
    dead = _Particles(
        np.array([*dead_loads, herb * cured]),
        np.array([fine_sav, SAV_10H_PER_FT, SAV_100H_PER_FT, herb_sav]),
        np.array([fine_pct, moisture.dead_10h_pct, moisture.dead_100h_pct, fine_pct]) / 100,
    )
    live = _Particles(
        np.array([herb * (1 - cured), woody]),
        np.array([herb_sav, woody_sav], dtype=float),
        np.array([moisture.herb_pct, moisture.woody_pct]) / 100,
    )
    return dead, live


def _live_extinction(fuel: FuelModel, dead: _Particles, live: _Particles) -> float:
    """Live fuel burns only as far as the fine dead fuel can dry it."""
    fine_dead = dead.load * np.exp(-138 / dead.sav)
    fine_live = live.load @ np.exp(-500 / live.sav)
    dryness = 1 - np.average(dead.moisture, weights=fine_dead) / fuel.extinction_moisture
    return max(float(2.9 * fine_dead.sum() / fine_live * dryness) - 0.226, fuel.extinction_moisture)
