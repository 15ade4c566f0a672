"""Timing backends, deciding whether one got slower, and keeping the history."""
