"""From the bands of a spectrum to the features that a classifier sees."""
