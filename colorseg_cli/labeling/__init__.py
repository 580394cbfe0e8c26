"""Room for the labels of an image, and the sums of their colors."""
