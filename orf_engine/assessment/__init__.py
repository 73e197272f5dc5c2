"""From a map and reference data to accuracy and area."""
