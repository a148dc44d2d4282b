"""Sensor logs as people have them."""

from tocsin.runtime.logs.log import Log, LogOptions, by_site
from tocsin.runtime.logs.reader import read_log

__all__ = ["Log", "LogOptions", "by_site", "read_log"]
