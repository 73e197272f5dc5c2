"""Grids, vector layers, coordinate systems and areas. No file of pixels is opened here."""
