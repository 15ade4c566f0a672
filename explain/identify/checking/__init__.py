"""Confirming a Spec with the judge, and finding the arithmetic under which it holds."""
