"""Gauges and wakers. A node imports only those that its config names."""
