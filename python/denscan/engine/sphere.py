"""Latitude and longitude."""

import numpy as np

from denscan.engine.types import Floats

EARTH_RADIUS_M = 6_371_008.8
"""The mean radius."""


def unit_vectors(radians: Floats) -> Floats:
    """Return each row of latitude and longitude as a point on the unit sphere."""
    latitude, longitude = radians.T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
