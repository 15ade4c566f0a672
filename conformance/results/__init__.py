"""What a run found, and the file that stores it."""
