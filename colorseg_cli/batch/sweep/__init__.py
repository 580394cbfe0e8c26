"""`colorseg sweep`: `task` tries a grid on one image, `run` does so resumably for many, and the rest report on it."""
