"""Find the files to work on, and pair them with their masks and ground truth. Nothing here opens an image."""
