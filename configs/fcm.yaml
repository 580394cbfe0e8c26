# Fuzzy c-means in the JK plane, as a baseline.
algorithm: fcm
space: jk
fuzzifier: 2    # higher gives softer memberships
clusters: auto
