"""Checking every resize in a network."""
