# Land cover in satellite and aerial scenes with any number of bands.
space: bands
bands: all          # or a list, such as [2, 3, 4]; leave out thermal and quality bands
scaling: common     # one scale for all bands; use standard if they are in different units
median: 2           # a 5×5 median filter, so that the texture of a forest does not become a class
smoothing: 1        # a 3×3 majority vote on the labels
starts: 10
clusters: auto
