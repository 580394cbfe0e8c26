# Rough-set K-means as in the paper: levels in each of R, G and B, and a label for each combination.
algorithm: rough-kmeans
space: rgb
clusters: auto          # a number here means levels per plane
rough_threshold: 0.5    # the membership from which a candidate counts as low, medium or high
