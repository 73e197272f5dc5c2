"""Reading and writing images and class maps. Nothing here knows of models."""
