"""The run's end of the link to a worker: its process, the arena, and recovery from its faults."""
