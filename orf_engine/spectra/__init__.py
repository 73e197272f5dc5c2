"""Spectra, their bands and classes, and what can be said of them without a model."""
