"""Causes as models: the reference with one fault put in, which must reproduce the wrong outputs."""
