"""Error matrices, intervals, paired tests and validation splits, on arrays alone."""
