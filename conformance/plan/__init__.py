"""From a request and a config to the list of everything that a run will do."""
