"""The ways to turn a raster into labels."""
