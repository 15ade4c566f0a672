"""Recovering the stages of a whole preprocessor from the outside, and how two of them differ."""
