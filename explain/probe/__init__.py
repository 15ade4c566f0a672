"""Calling a backend on chosen inputs, and measuring what it computes."""
