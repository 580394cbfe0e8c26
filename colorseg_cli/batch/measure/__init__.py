"""`colorseg measure`: `finding` lists the label maps, `task` does one, `store` keeps the rows, and `run` joins them."""
