"""`colorseg review`: `items` lists the results, `pictures` draws them, `page` describes them, and `run` joins these."""
