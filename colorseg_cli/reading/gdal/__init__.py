"""Georeferenced files, which GDAL reads. Importing anything but `formats` loads rasterio."""
