"""Deciding whether an output is right: policies, derived bounds and laws."""
