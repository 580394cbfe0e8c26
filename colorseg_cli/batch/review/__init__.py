"""`colorseg review`: `pictures` draws the results, `page` describes them, and `run` joins these."""
