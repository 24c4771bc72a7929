"""Benchmarks. Each runs as `python -m benchmarks.NAME`."""
