"""Infestation over time and by zone, from class maps."""
