"""What `segment` makes of an image: files, and cells in its two tables. `layout.OUTPUTS` lists them."""
