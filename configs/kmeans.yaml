# K-means in the JK plane, as a baseline.
algorithm: kmeans
space: jk
clusters: auto
