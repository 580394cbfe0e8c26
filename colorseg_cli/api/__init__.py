"""The Python interface: arrays in, results out. The commands run on the same code."""
