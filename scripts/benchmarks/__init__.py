"""Benchmarks that print Markdown. `python -m scripts.benchmarks --help` lists them."""
