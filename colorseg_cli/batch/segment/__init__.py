"""`colorseg segment`: `survey` looks at a folder, `plan` decides, `task` does one image, and `run` joins them."""
