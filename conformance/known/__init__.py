"""Known failures: reading them, matching them, and writing them down."""
