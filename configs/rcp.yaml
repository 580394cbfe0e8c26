# Classical robust c-prototypes, with a scale for each cluster, in the JK plane.
algorithm: rcp
estimator: hampel
space: jk
clusters: auto
