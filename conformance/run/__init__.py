"""Running a plan: an executor makes the calls, the judge rules, and a collector counts."""
