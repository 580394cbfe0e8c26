"""`colorseg measure`: `task` does one label map, and `run` brings a folder up to date."""
