# Land cover in satellite and aerial scenes with any number of bands.
algorithm: mixture  # water is uniform and towns are not, so each class gets a shape of its own
space: bands
bands: all          # or a list, such as [2, 3, 4]; leave out thermal and quality bands
scaling: auto       # one scale for all bands, on logarithms if there is truth; use standard for different units
denoise: true       # so that the texture of a forest does not become a class
smoothing: 0        # a plain majority vote would erase small clearings
learner: prototypes # with truth; a few polygons are too little to judge a network by
starts: 10
clusters: auto
