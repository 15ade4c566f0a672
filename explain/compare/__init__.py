"""Comparing resizes with each other: `match` and `diff`."""
