"""Benchmarks. `make bench` runs them all; `make bench ARGS="steps teams"` runs some."""
