"""`colorseg segment`: `task` does one image, `ledger` knows what an output folder holds, and `run` joins them."""
