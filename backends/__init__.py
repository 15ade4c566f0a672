"""Calling a resize: declarations, adapters and worker processes."""
