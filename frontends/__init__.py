"""The command line and the pytest plugin: thin, and both over the same runner."""
