# Table 1 of the ColorRcP paper: each estimator, at each count that the paper may have picked.
algorithm: colorrcp
space: jk
grid:
  estimator: [simple-cut, hampel, geman-mcclure, asad, insha]
  clusters: 2..6
