"""Tocsin: solar sensor nodes that detect a hazard and agree on it over radio."""

__version__ = "0.1.0"
