"""Benchmarks through the real executable. docs/performance.md gives the method and the figures."""
