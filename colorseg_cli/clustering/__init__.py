"""From a histogram to prototypes. An algorithm is a function `(PointCloud, Settings) -> Prototypes`."""
