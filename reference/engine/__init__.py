"""The one separable engine. `loops.pyx` describes how it works."""
