"""Cases, verdicts and results: everything between a matrix and a report."""
