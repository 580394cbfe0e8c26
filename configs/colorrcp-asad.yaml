# ColorRcP with the Asad estimator, in the JK plane as in the paper.
algorithm: colorrcp
estimator: asad
space: jk       # hue and saturation only: shadows do not matter, but black and white are one color
radius: auto    # 30 for this estimator; colors farther from every prototype count as outliers
clusters: auto
