"""The reports of `diff`, `match` and `identify`."""
