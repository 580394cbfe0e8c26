"""`colorseg evaluate`: score a folder of label maps."""
