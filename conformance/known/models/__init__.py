"""Checking a known failure against what its entry says is computed instead.

An entry's `instead` changes the Spec or the arithmetic, or names models. A model is a function from the
claim that failed to the claims that may hold in its place, which the ordinary judge then tests.
"""

from .instead import Instead, check_instead, explains, find_model, parse_instead

__all__ = ["Instead", "check_instead", "explains", "find_model", "parse_instead"]
