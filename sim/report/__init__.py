"""The report of a run: one HTML file that works offline."""

from tocsin.sim.report.page import headline, write_report

__all__ = ["headline", "write_report"]
