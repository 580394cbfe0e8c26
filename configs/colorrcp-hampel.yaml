# ColorRcP with the Hampel estimator, in the JK plane as in the paper.
algorithm: colorrcp
estimator: hampel
space: jk       # hue and saturation only: shadows do not matter, but black and white are one color
radius: auto    # 32 for this estimator; colors farther from every prototype count as outliers
clusters: auto
