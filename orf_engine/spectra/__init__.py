"""Spectra: the type, file readers, resampling, preparation and noise."""
