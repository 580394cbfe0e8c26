# The regions stage on the images of Table 1.
regions: true
grid:
  clusters: 2..12
