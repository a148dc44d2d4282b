"""A zone as the planner sees it: grown by the margin, with the corners to turn at."""

from functools import cached_property

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from tocsin.agents.drone.zones import Zone
from tocsin.agents.drone.zones.shapes import Array, grown, metres_per_degree
from tocsin.runtime.geo import METRES_PER_DEGREE

GRAZE_M = 0.1  # Walls stand this far outside the margin, and routes turn as far outside walls.
PLAIN_VERTICES = 80  # An outline with more is smoothed, outwards.
DETAILS_M = (2.0, 5.0, 12.0, 30.0)


class Wall:
    """Its shape is worked out only once a route comes near."""

    def __init__(self, zone: Zone, margin_m: float, band_m: tuple[float, float]) -> None:
        self.zone = zone
        self.floor_m, self.ceiling_m = band_m  # Above the ground, with the margin.
        self._margin_m = margin_m + GRAZE_M

    def spans(self, low_m: float, high_m: float) -> bool:
        return self.floor_m < high_m and low_m < self.ceiling_m

    @cached_property
    def shape(self) -> BaseGeometry:
        outline, detail_m = self.zone.outline, 0.0
        vertices = shapely.get_num_coordinates(outline)
        for coarser_m in DETAILS_M:
            if vertices > PLAIN_VERTICES:
                detail_m = coarser_m
                trial = outline.simplify(detail_m / METRES_PER_DEGREE, preserve_topology=False)
                vertices = shapely.get_num_coordinates(trial)
        shape = shapely.orient_polygons(grown(outline, self._margin_m, detail_m))
        shapely.prepare(shape)
        return shape

    @cached_property
    def rings(self) -> list[Array]:
        """Closed, with the wall on their left."""
        return [*map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(self.shape)))]

    @cached_property
    def corners(self) -> Array:
        """For each convex corner: its place, and the steps to the corners before and after."""
        scale, found = metres_per_degree(self.zone.bounds[1]), []
        for ring in self.rings:
            side = (np.diff(ring, axis=0) * scale).view(complex)[:, 0]
            before, after = np.arange(-1, len(side) - 1), np.arange(1 - len(side), 1)
            side /= np.maximum(np.abs(side), 1e-9)
            outward = -1j * (side + side[before])
            outward *= GRAZE_M / np.maximum(np.abs(outward), 1e-9)
            at = ring[:-1] + outward[:, None].view(float) / scale
            convex = (side * side[before].conj()).imag > 0
            found.append(np.stack([at, at[before] - at, at[after] - at], axis=1)[convex])
        return np.concatenate(found)
