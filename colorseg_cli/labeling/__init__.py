"""From prototypes to a label for every pixel, and the statistics of each label."""
