"""Noting a crash from inside the worker, for `backends/crashes/` to read."""
