"""Saying why: diagnosing failures, shrinking them, and identifying a resize."""
