"""Standalone programs that show a failure, and need only NumPy and the backend."""
