"""From measurements to the simplest Spec that agrees with them."""
