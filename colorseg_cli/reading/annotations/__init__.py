"""Shapes that people drew: labelme, COCO, GeoJSON, shapefiles and GeoPackages.

Parsing needs no NumPy, so that pairing can look inside a file. `drawing` turns the shapes into pixels.
"""
