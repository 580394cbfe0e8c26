"""Scores of a label map against ground truth, as the Berkeley benchmark defines them."""
