"""What can be measured of a fault that no model reproduces."""
