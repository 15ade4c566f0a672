"""Deciding whether an output is right: policies, derived bounds, laws and known failures."""
