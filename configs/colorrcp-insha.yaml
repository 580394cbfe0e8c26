# ColorRcP with the Insha estimator, in the JK plane as in the paper.
algorithm: colorrcp
estimator: insha
space: jk       # hue and saturation only: shadows do not matter, but black and white are one color
radius: auto    # 28 for this estimator; colors farther from every prototype count as outliers
clusters: auto
