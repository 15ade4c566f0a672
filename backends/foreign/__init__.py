"""Backends that are not Python functions: symbols in shared libraries, commands and models."""
