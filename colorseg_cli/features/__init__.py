"""From pixels to a weighted histogram in the space where distances are measured."""
