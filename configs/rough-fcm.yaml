# Fuzzy c-means, started from the centers of rough-kmeans-joint.
algorithm: rough-fcm
space: rgb
clusters: auto
