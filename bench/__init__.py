"""Benchmarks: `make bench NAME=x` runs `bench.x` beside its peers."""
