"""Adapters that make a pipeline, `f(image)`, of a model or of a processor. They run in workers."""
