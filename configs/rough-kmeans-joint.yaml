# Rough-set K-means on all planes at once, merged down to the count with the least Turi index.
algorithm: rough-kmeans-joint
space: rgb
clusters: auto
rough_threshold: 0.5    # the membership from which a candidate counts as low, medium or high
