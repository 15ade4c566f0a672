"""The diff command: how far apart resizes or pipelines are on pictures, and why."""
