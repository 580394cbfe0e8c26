"""The picture beside a model: its clusters with like colors together, each with crops of where it lies."""
