"""Rasters: band metadata, sampling under labels, block-wise mapping and class maps."""
