"""Error matrices, validation splits, area estimates and statistical tests."""
