"""Recovering the Spec and arithmetic of an unknown resize."""
