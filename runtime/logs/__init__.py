"""Sensor logs as people have them."""

from tocsin.runtime.logs.reader import Log, read_log

__all__ = ["Log", "read_log"]
