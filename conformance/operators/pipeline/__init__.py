"""A whole preprocessor as an operator: its stages, what they compute, and the sizes that test them."""
