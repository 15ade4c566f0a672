"""Cases as files, for a target that cannot run Python."""
