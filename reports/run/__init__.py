"""The reports of `run`, `verify` and `merge`."""
