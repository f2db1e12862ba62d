"""Benchmarks. Run them with `python -m tests.load`; pytest collects nothing here."""
