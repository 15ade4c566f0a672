"""Matrices, and the cases and inputs that they expand to."""
