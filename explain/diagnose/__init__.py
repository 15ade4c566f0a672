"""Finding the causes of a run's failures."""
