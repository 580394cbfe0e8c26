"""Ground truth, masks and label maps, read onto the grid of the image that they belong to."""
