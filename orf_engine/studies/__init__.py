"""Experiments on labelled spectra: comparing classifiers, the effect of noise, and selecting bands."""
