"""`colorseg paint`: a page on which users paint strokes, and the model that follows them."""
