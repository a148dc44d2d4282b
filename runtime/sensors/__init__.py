"""Sensor drivers."""

from tocsin.runtime.sensors.base import Sensor

__all__ = ["Sensor"]
