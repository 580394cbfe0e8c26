"""`colorseg segment`: `task` does one image, and `run` brings a folder up to date."""
