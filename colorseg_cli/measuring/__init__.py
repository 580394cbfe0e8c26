"""From a label map to numbers: areas and ratios in each zone, and objects with their shapes and outlines."""
