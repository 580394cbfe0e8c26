# Figure 2 of the rough-set paper: Turi's index against the number of clusters, as the mean of ten seeds.
space: rgb
init: random    # the baselines start from random pixels, once, as in the paper
starts: 1
grid:
  algorithm: [kmeans, fcm, rough-fcm, rough-kmeans-joint]
  clusters: 2..14
  seed: 0..9
