"""A case, the conditions that speak of it, and its input."""
