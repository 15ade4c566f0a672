"""The reports of `bench` and `history`."""
