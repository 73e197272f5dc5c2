"""Training, validating, storing and adapting a model. Nothing here knows of rasters."""
